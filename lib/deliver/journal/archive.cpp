#include "deliver/journal/archive.h"

#include <utility>

#include "core/log.h"
#include "core/units.h"
#include "deliver/journal/trimming.h"
#include "mysql/store/own_tables.h"

namespace weeklyd::deliver {

Archive::Archive(mysql::Connection& connection, const std::string& queue_table,
                 config::Journal limits, std::string label, ArchiveMemory& memory)
    : connection_(connection),
      journal_(connection, queue_table),
      row_(connection, queue_table),
      head_row_(connection, queue_table),
      disk_(connection),
      limits_(limits),
      label_(std::move(label)),
      memory_(memory) {
  mysql::ensure(connection, mysql::journal_tables());
  record_ = head_row_.read().value_or(mysql::JournalHead());
  const auto found = row_.read();
  if (!found || found->was_off) {
    while (journal_.remove_some()) continue;
    found ? row_.start_over()
          : row_.create(record_.identity.empty() ? random_token() : record_.identity);
  }
  reload();
  write_record();
  // Or the same batch would be committed at every try, for as long as the lock lasts.
  if (memory_.blocked) attempt([this] { journal_.rehearse_append(head_); });
  memory_.blocked = false;
}

bool Archive::discard(mysql::Connection& connection, const std::string& queue_table) {
  if (!mysql::exist(connection, mysql::journal_tables())) return false;
  mysql::JournalStateRow(connection, queue_table).set_off(true);
  return mysql::Journal(connection, queue_table).remove_some();
}

void Archive::reload() {
  auto state = row_.read();
  if (!state) throw Outdated("the journal's state has been removed");
  state_ = std::move(*state);
  head_ = journal_.newest().value_or(state_.trimmed);
  notice_losses();
  if (const auto& hole = memory_.unsaved_hole; hole && hole->second == head_.token)
    state_.hole = hole->first;
  if (!state_.cursor) return;
  if (*state_.cursor < state_.trimmed.seq) {  // Entries that the rewind owed are gone.
    add_gap({rewound_.written_at, state_.trimmed.written_at});
    row_.set_cursor(state_.cursor = state_.trimmed.seq);
  }
  rewound_ = journal_.find(*state_.cursor).value_or(state_.trimmed);
}

void Archive::notice_losses() {
  std::optional<mysql::Entry> last_lost;
  if (record_.identity == state_.identity && record_.newest.seq > head_.seq) {
    const bool some_left = head_.seq > state_.trimmed.seq;
    last_lost = head_ = record_.newest;
    if (some_left && !attempt([this] { journal_.stand_in_for(head_); })) {
      log::error("{}: the journal has lost its newest entries; a restore will have a gap there",
                 label_);
      return;
    }
  } else if (const auto first = journal_.after(state_.trimmed.seq, 1);
             !first.empty() && first[0].seq > state_.trimmed.seq + 1) {
    last_lost = first[0];
    last_lost->seq -= 1;
    last_lost->token = first[0].replaced.substr(0, first[0].token.size());
  }
  if (!last_lost) return;
  log::error(
      "{}: the journal has lost its entries up to {}; a restore to before then will be a gap",
      label_, format_time(last_lost->written_at));
  journal_.trim_through(*last_lost, row_);
  state_.trimmed = *last_lost;
}

void Archive::write_record() {
  record_.identity = state_.identity;
  record_.newest = head_;
  record_.keep = limits_.keep;
  recorded_at_ = Clock::now();
  const auto refusal = attempt([this] {
    mysql::ensure(connection_, mysql::journal_head_tables());
    head_row_.write(record_);
  });
  recording_ = !refusal;
  if (refusal && refusal->is_full()) return;  // That has an alert of its own.
  const std::string lack = refusal ? fmt::format(
                                         "the journal cannot notice lost entries or a new "
                                         "destination, as 'weeklyd check' explains: {}",
                                         refusal->what())
                           : disk_.space() ? ""
                                           : "the queue server's disk cannot be seen from here, so "
                                             "only max_size keeps the journal from filling it";
  if (std::exchange(memory_.logged_lack, lack) != lack && !lack.empty())
    log::warn("{}: {}", label_, lack);
}

void Archive::set_destination(const std::string& table) {
  if (std::exchange(record_.destination_table, table) != table) write_record();
}

void Archive::start_at_end(const std::string& table) {
  const std::vector<mysql::Entry> oldest = journal_.after(state_.trimmed.seq, 1);
  const UnixTime first = oldest.empty() ? head_.written_at : oldest[0].written_at;
  const mysql::Gap gap{state_.trimmed.seq > 0 ? UnixTime() : first,
                       state_.hole ? journal_.now() : head_.written_at};
  record_.skipped_to = gap.to;
  write_record();
  state_.gap = gap;  // It has a line of its own in the log.
  apply({.gap = gap});
  log::error(
      "{}: the destination has no checkpoint, as {} or as {}, so it starts at the journal's end "
      "and may lack the "
      "rows delivered {}; to give it what the journal has: weeklyd replay --since '{}'",
      label_, table, destination(), gap.describe(), format_time(first));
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
  if (decision.fork_at) write_record();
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
  if (state_.hole)
    decision.gap = {decision.gap ? decision.gap->from : std::max(since, head_.written_at),
                    journal_.now()};
  apply(decision);
  log::info("{}: asked to deliver again all since {}", label_, format_time(since));
}

void Archive::advance_to(const mysql::Entry& entry) {
  const bool over = entry.seq >= head_.seq;
  if (!over && entry.seq == rewound_.seq) return;
  state_.cursor = over ? std::nullopt : std::optional(entry.seq);
  row_.set_cursor(state_.cursor);
  rewound_ = entry;
  if (over) reload();
}

void Archive::add_gap(mysql::Gap gap) {
  row_.add_gap(gap);
  const bool known = state_.gap && state_.gap->from <= gap.from && state_.gap->to >= gap.to;
  if (known) return;
  state_.gap = gap;
  log::error(
      "{}: the destination may lack the rows delivered {}, and the journal no longer has them",
      label_, gap.describe());
}

bool Archive::note_trouble() {
  const bool stored = !attempt([this] { row_.note_trouble(); });
  reload();
  return stored;
}

std::optional<Error> Archive::attempt(const std::function<void()>& write) {
  try {
    write();
    return std::nullopt;
  } catch (const Error& error) {
    if (error.kind() == ErrorClass::Contention) throw;
    connection_.recover_from(error);
    if (error.is_full()) memory_.full_until = Clock::now() + 10s;
    return error;
  }
}

Room Archive::room_for(std::uint64_t bytes) const {
  if (const auto space = disk_.space()) return room_on(*space, limits_, bytes);
  return Clock::now() < memory_.full_until ? Room::None : Room::Plenty;
}

bool Archive::make_room(std::uint64_t bytes) {
  const Room room = room_for(bytes);
  if (room != Room::Plenty && !std::exchange(memory_.short_of_room, true))
    log::warn("{}: the journal is short of room on the queue server's disk", label_);
  if (room == Room::Plenty) {
    // With a margin, so that the edge is not logged over and over.
    if (room_for(bytes + 64 * kMiB) == Room::Plenty) memory_.short_of_room = false;
    memory_.credit = 0;
    return true;
  }
  // A binary log grows by each entry that is written, and again when it is trimmed.
  if (disk_.logs_writes()) return room == Room::Short;

  const JournalFile file{journal_.free_in_file(), live_bytes(), memory_.credit};
  if (const std::uint64_t excess = state_.cursor ? 0 : file.to_trim(bytes)) {
    trim_step({.keep = limits_.keep, .max_size = file.live - excess});
    memory_.credit += file.live - live_bytes();
  }
  if (room == Room::None && !file.fits(bytes) && !await_purge(file, bytes)) return false;
  memory_.credit -= std::min(memory_.credit, bytes);
  return true;
}

bool Archive::await_purge(JournalFile file, std::uint64_t bytes) {
  // In a hole, there is nothing left to save by waiting.
  for (int tenths = 0; tenths < 20 && memory_.credit > 0 && !state_.hole; ++tenths) {
    connection_.run("DO SLEEP(0.11)");  // So that the connection's OnWait goes on.
    file.free = journal_.free_in_file();
    if (file.fits(bytes)) return true;
  }
  return false;
}

void Archive::append(mysql::Entry entry, const mysql::Payload& rows) {
  entry.after_hole = state_.hole.has_value();
  const auto write = [&] {
    record_.newest = head_ = journal_.append(head_, entry, rows, recording_ ? &head_row_ : nullptr);
    if (recording_) recorded_at_ = Clock::now();
  };
  const bool has_room = make_room(rows.size_on_disk());
  memory_.blocked = true;
  const auto refusal = has_room ? attempt(write) : std::nullopt;
  memory_.blocked = false;
  if (has_room && !refusal) {
    if (!state_.hole) return;
    if (hole_logged_) log::info("{}: the journal is being written again", label_);
    return set_hole(std::nullopt);
  }
  if (refusal && refusal->code() == code::kNoSuchTable)
    throw Outdated("a table of the journal has been dropped");
  if (!state_.hole) hole_logged_ = Clock::now() >= memory_.quiet_until;
  if (!state_.hole && hole_logged_) {
    memory_.quiet_until = Clock::now() + 10min;
    log::error("{}: {}; rows go on, but a restore would not get them back", label_,
               refusal && !refusal->is_full()
                   ? fmt::format("the journal cannot be written: {}", refusal->what())
                   : "there is no room for the journal");
  }
  set_hole(entry.token);
}

bool Archive::hole_can_end() {
  if (!state_.hole || Clock::now() < next_hole_test_) return false;
  next_hole_test_ = Clock::now() + 5s;
  return room_for(0) == Room::Plenty && !attempt([this] { journal_.rehearse_append(head_); });
}

void Archive::set_hole(const std::optional<std::string>& token) {
  const bool unsaved = attempt([&] { row_.set_hole(token); }) && token;
  memory_.unsaved_hole = unsaved ? std::optional(std::pair(*token, head_.token)) : std::nullopt;
  state_.hole = token;
}

void Archive::trim() {
  if (Clock::now() > recorded_at_ + (recording_ ? Duration(1h) : 5s)) write_record();
  if (memory_.unsaved_hole && state_.hole && Clock::now() >= next_trim_) set_hole(state_.hole);
  const bool full = live_bytes() > limits_.max_size && !state_.hole;
  if (head_.seq == state_.trimmed.seq || (!full && Clock::now() < next_trim_)) return;
  next_trim_ = Clock::now() + 1s;
  if (disk_.logs_writes() && room_for(0) == Room::None) return;
  // After a step that removed something, there may be more to do.
  if (trim_step(limits_)) next_trim_ = Clock::now() + 50ms;
}

bool Archive::trim_step(const config::Journal& limits) {
  if (Clock::now() < trim_blocked_until_) return false;
  try {
    const std::vector<mysql::Entry> first = journal_.after(state_.trimmed.seq, 1);
    const bool intact = !first.empty() && first[0].seq == state_.trimmed.seq + 1;
    if (intact && !trim_oldest(journal_, row_, state_, head_, limits)) return false;
    reload();
    return true;
  } catch (const Error& error) {
    connection_.recover_from(error);
    if (error.kind() == ErrorClass::Contention) trim_blocked_until_ = Clock::now() + 1min;
    return false;
  }
}

}  // namespace weeklyd::deliver
