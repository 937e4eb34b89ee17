#include "drain/journal/archive.h"

#include "base/log.h"
#include "base/units.h"
#include "drain/journal/trimming.h"
#include "store/own_tables.h"

namespace weeklyd::drain {

Archive::Archive(db::Connection& connection, const std::string& queue_table, config::Journal limits,
                 std::string label)
    : connection_(connection),
      journal_(connection, queue_table),
      row_(connection, queue_table),
      limits_(limits),
      label_(std::move(label)) {
  store::ensure(connection, store::journal_tables());
  const auto found = row_.read();
  if (!found || found->was_off) {
    while (journal_.remove_some()) continue;
    found ? row_.start_over() : row_.create();
  }
  reload();
}

bool Archive::discard(db::Connection& connection, const std::string& queue_table) {
  if (!store::exist(connection, store::journal_tables())) return false;
  store::JournalStateRow(connection, queue_table).set_off(true);
  return store::Journal(connection, queue_table).remove_some();
}

void Archive::reload() {
  auto state = row_.read();
  if (!state) throw db::Outdated("the journal's state has been removed");
  state_ = std::move(*state);
  head_ = journal_.newest().value_or(state_.trimmed);
  if (!state_.cursor) return;
  if (*state_.cursor < state_.trimmed.seq) {  // max_size has overtaken the rewind.
    add_gap({rewound_.written_at, state_.trimmed.written_at});
    row_.set_cursor(state_.cursor = state_.trimmed.seq);
  }
  rewound_ = journal_.find(*state_.cursor).value_or(state_.trimmed);
}

JournalView Archive::view() {
  return {state_, head_, [this](std::uint64_t seq) { return journal_.find(seq); }, journal_.now()};
}

void Archive::apply(const Decision& decision) {
  // The cursor first: once the identity is new, the checkpoint that lowered it counts for less.
  if (decision.gap_healed) {
    row_.heal_gap();
    state_.gap.reset();
    log::info("{}: the destination has been restored from a backup, which fills its gap", label_);
  }
  if (decision.gap) add_gap(*decision.gap);
  if (decision.gap && state_.hole) set_hole(std::nullopt);  // It has become part of the gap.
  if (decision.cursor != state_.cursor) row_.set_cursor(decision.cursor);
  if (decision.fork_at) {
    row_.fork(*decision.fork_at, decision.fork_lacks_to);
    log::warn(
        "{}: the destination's checkpoint was not written from this journal, so this queue host is "
        "a clone "
        "or was restored; it takes a new identity",
        label_);
  }
  reload();
}

void Archive::turned_on() {
  row_.set_off(false);
  reload();
}

void Archive::rewind_by(Duration age, bool order_matters) {
  const UnixTime since = journal_.now() - std::chrono::ceil<std::chrono::seconds>(age);
  std::uint64_t before = state_.trimmed.seq;  // The last entry known to be older.
  for (std::uint64_t after = head_.seq; before < after;) {
    const std::uint64_t middle = before + (after - before + 1) / 2;
    const auto entry = journal_.find(middle);
    if (entry && entry->written_at < since) {
      before = middle;
    } else {
      after = middle - 1;
    }
  }
  Decision decision{.cursor = state_.cursor};
  if (before < state_.forked_at && state_.fork_lacks_to >= since) {
    decision.gap = {since, state_.fork_lacks_to};
    // Entries from before the fork would undo the rows that this journal has forgotten.
    if (order_matters) before = state_.forked_at;
  }
  if (before < head_.seq) decision.cursor = std::min(before, state_.cursor.value_or(before));
  if (state_.trimmed.seq > 0 && state_.trimmed.written_at >= since)
    decision.gap = {since, std::max(state_.trimmed.written_at, state_.fork_lacks_to)};
  apply(decision);
  log::info("{}: asked to deliver again all since {}", label_, format_time(since));
}

void Archive::advance_to(const store::Entry& entry) {
  const bool over = entry.seq >= head_.seq;
  if (!over && entry.seq == rewound_.seq) return;
  state_.cursor = over ? std::nullopt : std::optional(entry.seq);
  row_.set_cursor(state_.cursor);
  rewound_ = entry;
  if (over) reload();
}

void Archive::add_gap(store::Gap gap) {
  row_.add_gap(gap);
  const bool known = state_.gap && state_.gap->from <= gap.from && state_.gap->to >= gap.to;
  if (known) return;
  state_.gap = gap;
  log::error(
      "{}: the destination may lack the rows delivered {}, and the journal no longer has them",
      label_, gap.describe());
}

void Archive::note_trouble() {
  row_.note_trouble();
  reload();
}

template <typename Write>
bool Archive::fits(Write write) {
  try {
    write();
    return true;
  } catch (const db::Error& error) {
    if (!db::is_full(error.code())) throw;
    connection_.run("ROLLBACK");
    return false;
  }
}

void Archive::append(store::Entry entry, const store::Payload& rows) {
  entry.after_hole = state_.hole.has_value();
  const auto write = [&] { head_ = journal_.append(head_, entry, rows); };
  const auto make_room = [&] { trim_step({.keep = limits_.keep, .max_size = 0}); };
  if (!fits(write) && !(fits(make_room) && fits(write))) {
    if (!state_.hole)
      log::error(
          "{}: there is no room for the journal; rows go on, but a restore would not get them back",
          label_);
    set_hole(entry.token);
  } else if (state_.hole) {
    log::info("{}: the journal is being written again", label_);
    set_hole(std::nullopt);
  }
}

void Archive::set_hole(const std::optional<std::string>& token) {
  fits([&] { row_.set_hole(token); });
  state_.hole = token;
}

void Archive::trim() {
  const bool full = head_.total_bytes - state_.trimmed.total_bytes > limits_.max_size;
  if (head_.seq == state_.trimmed.seq || (!full && Clock::now() < next_trim_)) return;
  // After a step that removed something, there may be more to do.
  fits([this] { next_trim_ = Clock::now() + (trim_step(limits_) ? 50ms : 1s); });
}

bool Archive::trim_step(const config::Journal& limits) {
  const UnixTime now = journal_.now();
  const auto last_of = [&](std::span<const store::Entry> oldest) {
    return last_to_trim(oldest, state_, head_, limits, now);
  };
  if (last_of(journal_.after(state_.trimmed.seq, 1)) == nullptr) return false;
  const std::vector<store::Entry> oldest = journal_.after(state_.trimmed.seq, 1000);
  const store::Entry* last = last_of(oldest);
  if (last == nullptr) return false;
  journal_.trim_through(*last, row_);
  reload();
  return true;
}

}  // namespace weeklyd::drain
