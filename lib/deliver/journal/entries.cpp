// The state of a journal: where it begins and ends, its cursor, and its gap.

#include "deliver/journal/entries.h"

namespace weeklyd::deliver {

bool Entries::discard(JournalStore& store) {
  if (!store.exists()) return false;
  if (auto state = store.read_state(); state && !std::exchange(state->was_off, true))
    store.write_state(*state, false);
  return store.remove_some();
}

void Entries::load() {
  store().create();
  rewound_ = {};
  next_trim_ = next_hole_test_ = {};
  record_ = store().read_head().value_or(JournalHead());
  const auto found = store().read_state();
  if (!found || found->was_off) {
    while (store().remove_some()) continue;
    found ? start_over(*found)
          : store().create_state(record_.identity.empty() ? env_.token() : record_.identity);
  }
  reload();
  write_record();
  // Or the same batch would be committed at every try, for as long as the lock lasts.
  if (!blocked_) return;
  rehearse_append();
  set_hole(state_.hole);
}

/// Takes a new identity, and counts all that was delivered so far as one entry, which is trimmed.
void Entries::start_over(JournalState state) {
  state.trimmed.seq = 1;
  state.trimmed.token = env_.token();
  state.trimmed.written_at = store().now();
  store().trim_through(state.trimmed);
  store().write_state({.identity = state.trimmed.token, .was_off = true}, false);
}

void Entries::turned_on() {
  state_.was_off = false;
  store().write_state(state_, false);
}

void Entries::reload() {
  auto state = store().read_state();
  if (!state) throw Outdated("the journal's state has been removed");
  state_ = std::move(*state);
  head_ = store().newest().value_or(state_.trimmed);
  notice_losses();
  if (unsaved_hole_ && unsaved_hole_->second == head_.token) state_.hole = unsaved_hole_->first;
  if (!state_.cursor) return;
  if (*state_.cursor < state_.trimmed.seq) {  // Entries that the rewind owed are gone.
    const UnixTime from = rewound_.seq == state_.cursor ? rewound_.written_at : UnixTime();
    add_gap({std::max(from, Gap::kLongAgo), state_.trimmed.written_at});
    set_cursor(state_.trimmed.seq);
  }
  rewound_ = store().find(*state_.cursor).value_or(state_.trimmed);
}

void Entries::notice_losses() {
  std::optional<Entry> last_lost;
  const bool ours =
      record_.identity == state_.identity || record_.identity == state_.former_identity;
  if (ours && record_.newest.seq > head_.seq) {
    const bool some_left = head_.seq > state_.trimmed.seq;
    last_lost = head_ = record_.newest;
    // An entry with no payload stands in for it, which a rewind finds damaged.
    if (some_left && !attempt([this] { store().append(head_, "", false); }))
      return log_.error("the journal has lost its newest entries; a restore will have a gap there");
  } else if (const auto first = store().after(state_.trimmed.seq, 1);
             !first.empty() && first[0].seq > state_.trimmed.seq + 1) {
    last_lost = first[0];
    last_lost->seq -= 1;
    last_lost->token = first[0].replaced.substr(0, first[0].token.size());
  }
  if (!last_lost) return;
  if (std::exchange(lost_to_, last_lost->seq) != last_lost->seq)
    log_.error(fmt::format(
        "the journal has lost its entries up to {}; a restore to before then will be a gap",
        format_time(last_lost->written_at)));
  attempt([&] { store().trim_through(*last_lost); });
  state_.trimmed = *last_lost;
}

void Entries::write_record() {
  record_.identity = state_.identity;
  record_.newest = head_;
  record_.keep = limits_.keep;
  recorded_at_ = env_.now();
  const auto refusal = attempt([this] { store().write_head(record_); });
  recording_ = !refusal;
  if (refusal && refusal->is_full()) return;  // That has an alert of its own.
  std::string lack;
  if (refusal) {
    lack = fmt::format(
        "the journal cannot notice lost entries or a new destination, as 'weeklyd check' explains: "
        "{}",
        refusal->what());
  } else if (!connections_.queue_server().disk().space) {
    lack =
        "the queue server's disk cannot be seen from here, so only max_size keeps the journal from "
        "filling it";
  }
  if (std::exchange(logged_lack_, lack) != lack && !lack.empty()) log_.warn(lack);
}

void Entries::set_destination(const std::string& table) {
  if (std::exchange(record_.destination_table, table) != table) write_record();
}

void Entries::start_at_end(const std::string& table) {
  const std::vector<Entry> oldest = store().after(state_.trimmed.seq, 1);
  const UnixTime first = oldest.empty() ? head_.written_at : oldest[0].written_at;
  const bool from_first = !oldest.empty() && oldest[0].seq == 1 && !oldest[0].after_hole;
  const Gap gap{from_first ? first : UnixTime(), state_.hole ? store().now() : head_.written_at};
  record_.skipped_to = gap.to;
  write_record();
  state_.gap = gap;  // It has a line of its own in the log.
  apply({.gap = gap, .hole_reported = state_.hole.has_value()});
  if (std::exchange(started_at_end_, table) == table) return;
  log_.error(
      fmt::format("the destination has no checkpoint, as {} or as {}, so it starts at the "
                  "journal's end and may lack the rows delivered {}; to give it what the journal "
                  "has: weeklyd replay --since '{}'",
                  table, destination(), gap.describe(), format_time(first)));
}

JournalView Entries::view() {
  return {state_, head_, [this](std::uint64_t seq) { return store().find(seq); }, store().now()};
}

void Entries::apply(const Decision& decision) {
  if (decision.gap_healed) {
    store().heal_gap(decision.gap);
    state_.gap.reset();
    log_.info("the destination has been restored from a backup, which fills its gap");
  }
  if (decision.gap) add_gap(*decision.gap);
  // The hole stays, since the gap may end, and the next entry must still say that it follows one.
  if (decision.hole_reported) set_hole(head_.token);
  // The cursor first: once the identity is new, the checkpoint that lowered it counts for less.
  if (decision.cursor != state_.cursor) set_cursor(decision.cursor);
  if (decision.fork_at) {
    state_.former_identity = std::exchange(state_.identity, env_.token());
    state_.forked_at = *decision.fork_at;
    state_.fork_lacks_to = decision.fork_lacks_to;
    store().write_state(state_, false);
    log_.warn(
        "the destination's checkpoint was not written from this journal, so this queue host is a "
        "clone or was restored; it takes a new identity");
  }
  reload();
  if (decision.fork_at) write_record();
}

void Entries::advance_to(const Entry& entry) {
  invariant(state_.cursor.has_value(), "only a rewind has a cursor to raise");
  const bool over = entry.seq >= head_.seq;
  if (!over && entry.seq <= rewound_.seq) return;
  set_cursor(over ? std::nullopt : std::optional(entry.seq));
  rewound_ = entry;
  if (over) reload();
}

void Entries::set_cursor(std::optional<std::uint64_t> cursor) {
  state_.cursor = cursor;
  store().write_state(state_, true);
}

void Entries::add_gap(Gap gap) {
  store().add_gap(gap);
  if (state_.gap && state_.gap->from <= gap.from && state_.gap->to >= gap.to) return;
  state_.gap = gap;
  log_.error(fmt::format(
      "the destination may lack the rows delivered {}, and the journal no longer has them",
      gap.describe()));
}

bool Entries::note_trouble() {
  const bool stored = !attempt([this] { store().write_state(state_, true); });
  reload();
  return stored;
}

std::optional<Error> Entries::attempt(const std::function<void()>& write) {
  try {
    write();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() == ErrorClass::Contention) throw;
    connections_.queue_server().session().recover_from(error);
    if (error.is_full()) full_until_ = env_.now() + 10s;
    return error;
  }
}

}  // namespace weeklyd::deliver
