#include "deliver/journal/rewind.h"

#include <algorithm>

namespace weeklyd::deliver {
namespace {

/// What one checkpoint proves.
struct Reading {
  std::uint64_t shared;  ///< The last entry that the destination surely has; maybe a trimmed one.
  bool foreign = false;  ///< It cannot have been written from this journal.
  bool doubtful = false;
  bool excusable = false;  ///< It is doubtful, but a hole or a trimmed entry would explain it.
};

Reading read(const JournalView& journal, const Checkpoint& checkpoint) {
  const Entry& trimmed = journal.state.trimmed;
  const auto entry = [&](std::uint64_t seq) {
    return seq == trimmed.seq ? trimmed : seq > trimmed.seq ? journal.find(seq) : std::nullopt;
  };
  const auto named = entry(checkpoint.seq);
  if (named && named->token == checkpoint.token) return {checkpoint.seq};
  const bool is_back = !journal.doubted.empty() && checkpoint.token.starts_with(journal.doubted);
  if (checkpoint.seq <= trimmed.seq) {
    const bool doubtful = named && !checkpoint.token.starts_with(named->token);
    return {std::max<std::uint64_t>(checkpoint.seq, 1) - 1, doubtful && is_back, doubtful,
            doubtful};
  }

  // A commit that has no entry: after a crash, in the middle of an entry, or with a full journal.
  if (const auto before = entry(checkpoint.seq - 1);
      before && before->token == checkpoint.previous) {
    const bool ours =
        !named || named->replaced == checkpoint.token || checkpoint.token.starts_with(named->token);
    return {checkpoint.seq - 1, !ours && is_back, !ours, !ours && named->after_hole};
  }
  // A rewind has come part of the way into an entry that follows lost ones.
  if (named && checkpoint.token.starts_with(named->token + '/') && !entry(checkpoint.seq - 1))
    return {checkpoint.seq - 1};
  // Rows that we know nothing of have followed ours, and to write ours again could undo them.
  if (checkpoint.seq > journal.head.seq + 1) return {journal.head.seq, true};
  return {trimmed.seq, true};
}

void widen(std::optional<Gap>& gap, const Gap& more) {
  gap = gap ? Gap{std::min(gap->from, more.from), std::max(gap->to, more.to)} : more;
}

void report_hole(const JournalView& journal, UnixTime since, Decision& decision) {
  widen(decision.gap, {std::max(since, journal.head.written_at), journal.now});
  decision.hole_reported = since <= journal.head.written_at;
}

/// What the destination lacks of the entries that are gone.
void find_gap(const JournalView& journal, const Found& found, const Reading& reading, bool behind,
              Decision& decision) {
  const JournalState& state = journal.state;
  const std::optional<Checkpoint>& checkpoint = found.any();
  const bool covered = reading.shared >= state.trimmed.seq;
  // A checkpoint from after `to` is of other rows than ours, and says nothing about these.
  const auto lacks_to = [&](UnixTime to) {
    const bool dated = checkpoint && checkpoint->delivered_at <= to;
    widen(decision.gap, {dated ? checkpoint->delivered_at : UnixTime(), to});
  };
  // Another history that had stopped by then cannot have had the trimmed entries either.
  const bool stopped = reading.foreign && state.trimmed.seq > 0 &&
                       checkpoint->delivered_at <= state.trimmed.written_at;
  if (!covered || stopped) lacks_to(state.trimmed.written_at);
  // Since the fork, the former identity's checkpoint has been the twin's.
  if (!covered && !found.own && checkpoint && checkpoint->seq > state.forked_at)
    decision.gap->from = {};
  decision.gap_healed = state.gap && state.gap->from == UnixTime() && checkpoint &&
                        !checkpoint->incomplete && checkpoint->token != journal.compared &&
                        !reading.foreign && !(decision.gap && decision.gap->from == UnixTime());
  // A server whose gap was healed has come back. With another gap open, only a rewind shows that.
  if (state.healed_gap && checkpoint && checkpoint->incomplete && (behind || !state.gap))
    widen(decision.gap, *state.healed_gap);
  if (!found.own && state.fork_lacks_to != UnixTime() &&
      (!reading.foreign || checkpoint->delivered_at < state.fork_lacks_to))
    lacks_to(state.fork_lacks_to);
}

}  // namespace

Decision decide(const JournalView& journal, const Found& found) {
  const JournalState& state = journal.state;
  Reading reading = found.any() ? read(journal, *found.any()) : Reading{0};
  Decision decision{.cursor = state.cursor};
  if (found.own && reading.doubtful)
    decision.doubted = found.own->token.substr(0, found.own->token.find('/'));
  if (found.own && reading.foreign) {
    decision.fork_at = reading.shared;
    if (found.own->seq > journal.head.seq) decision.fork_lacks_to = found.own->delivered_at;
  }
  if (!found.own && found.former) {
    // Nothing of ours since the fork has reached this destination.
    reading.foreign = reading.foreign || (reading.doubtful && !reading.excusable);
    reading.shared = reading.foreign ? state.forked_at : std::min(reading.shared, state.forked_at);
  }

  const bool behind = reading.shared < state.cursor.value_or(journal.head.seq);
  find_gap(journal, found, reading, behind, decision);
  // A rewind ends with the checkpoint of an entry, so it too leaves the rows of a hole in doubt.
  const bool in_doubt = state.cursor || behind || state.hole != (found.own ? found.own->token : "");
  if (state.hole &&
      (state.hole == journal.head.token ? decision.gap_healed || (behind && !state.gap) : in_doubt))
    report_hole(journal, UnixTime(), decision);
  if (behind) decision.cursor = std::max(reading.shared, state.trimmed.seq);
  return decision;
}

Decision decide_replay(const JournalView& journal, UnixTime since, bool order_matters) {
  const JournalState& state = journal.state;
  std::uint64_t before = state.trimmed.seq;  // The last entry known to be older.
  for (std::uint64_t after = journal.head.seq; before < after;) {
    const std::uint64_t middle = before + (after - before + 1) / 2;
    const auto entry = journal.find(middle);
    if (entry && entry->written_at < since) {
      before = middle;
    } else {
      after = middle - 1;
    }
  }
  Decision decision{.cursor = state.cursor};
  if (before < state.forked_at && state.fork_lacks_to >= since) {
    decision.gap = {since, state.fork_lacks_to};
    // Entries from before the fork would undo the rows that this journal has forgotten.
    if (order_matters) before = state.forked_at;
  }
  if (before < journal.head.seq) decision.cursor = std::min(before, state.cursor.value_or(before));
  if (state.trimmed.seq > 0 && state.trimmed.written_at >= since)
    widen(decision.gap, {since, state.trimmed.written_at});
  if (state.hole) report_hole(journal, since, decision);
  return decision;
}

Checkpoint checkpoint_after(const Entry& head, std::string token, UnixTime now) {
  return {
      .seq = head.seq + 1, .token = std::move(token), .previous = head.token, .delivered_at = now};
}

Checkpoint checkpoint_within(const Entry& previous, const Entry& entry,
                             std::optional<std::size_t> part) {
  return {.seq = entry.seq,
          .token = part ? entry.token + '/' + std::to_string(*part) : entry.token,
          .previous = previous.token,
          .delivered_at = part ? previous.written_at : entry.written_at};
}

}  // namespace weeklyd::deliver
