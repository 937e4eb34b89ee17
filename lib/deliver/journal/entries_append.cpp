// New entries, and the room for them: trimming old ones, or leaving a hole.

#include "deliver/journal/entries.h"

namespace weeklyd::deliver {

void Entries::append(Entry entry, const Payload& payload) {
  const bool has_room = make_room(payload.size_on_disk());
  entry.seq = head_.seq + 1;
  entry.after_hole = state_.hole.has_value();
  entry.total_rows = head_.total_rows + payload.rows;
  entry.total_bytes = head_.total_bytes + payload.size_on_disk();
  blocked_ = true;
  const auto write = [&] { entry.written_at = store().append(entry, payload.bytes, recording_); };
  const auto refusal = has_room ? attempt(write) : std::nullopt;
  blocked_ = false;
  // The error may have come after the commit.
  const auto stored =
      refusal && refusal->code() != code::kNoSuchTable ? store().find(entry.seq) : std::nullopt;
  if (has_room && (!refusal || (stored && stored->token == entry.token))) {
    record_.newest = head_ = stored.value_or(entry);
    if (recording_) recorded_at_ = env_.now();
    if (!state_.hole) return;
    if (hole_logged_) log_.info("the journal is being written again");
    return set_hole(std::nullopt);
  }
  if (refusal && refusal->code() == code::kNoSuchTable)
    throw Outdated("a table of the journal has been dropped");
  if (!state_.hole) hole_logged_ = env_.now() >= quiet_until_;
  if (!state_.hole && hole_logged_) {
    quiet_until_ = env_.now() + 10min;
    log_.error((refusal && !refusal->is_full()
                    ? fmt::format("the journal cannot be written: {}", refusal->what())
                    : "there is no room for the journal") +
               "; rows go on, but a restore would not get them back");
  }
  set_hole(entry.token);
}

std::optional<Error> Entries::rehearse_append() {
  return attempt([this] { store().rehearse_append({.seq = head_.seq + 1}); });
}

bool Entries::hole_can_end() {
  if (!state_.hole || env_.now() < next_hole_test_) return false;
  next_hole_test_ = env_.now() + 5s;
  return room_for(0) == Room::Plenty && !rehearse_append();
}

void Entries::set_hole(const std::optional<std::string>& token) {
  state_.hole = token;
  blocked_ = true;
  const bool unsaved = attempt([this] { store().write_state(state_, false); }) && state_.hole;
  blocked_ = false;
  unsaved_hole_ = unsaved ? std::optional(std::pair(*state_.hole, head_.token)) : std::nullopt;
}

Room Entries::room_for(std::uint64_t bytes) {
  if (const auto space = connections_.queue_server().disk().space)
    return room_on(*space, limits_, bytes);
  return env_.now() < full_until_ ? Room::None : Room::Plenty;
}

bool Entries::make_room(std::uint64_t bytes) {
  const Room room = room_for(bytes);
  if (room == Room::Plenty) {
    // With a margin, so that the edge is not logged over and over.
    short_of_room_ = short_of_room_ && room_for(bytes + 64 * kMiB) != Room::Plenty;
    credit_ = 0;
    return true;
  }
  if (!std::exchange(short_of_room_, true))
    log_.warn("the journal is short of room on the queue server's disk");
  // A binary log grows by each entry that is written, and again when it is trimmed.
  if (connections_.queue_server().disk().logs_writes) return room == Room::Short;

  const JournalFile file{store().free_in_file(), live_bytes(), credit_};
  if (const std::uint64_t excess = state_.cursor ? 0 : file.to_trim(bytes)) {
    trim_step({.keep = limits_.keep, .max_size = file.live - excess});
    credit_ += file.live - live_bytes();
  }
  if (room == Room::None && !file.fits(bytes) && !await_purge(file, bytes)) return false;
  credit_ -= std::min(credit_, bytes);
  return true;
}

bool Entries::await_purge(JournalFile file, std::uint64_t bytes) {
  // In a hole, there is nothing left to save by waiting.
  for (int tenths = 0; tenths < 20 && credit_ > 0 && !state_.hole; ++tenths) {
    env_.sleep(110ms, {});
    connections_.on_wait();
    file.free = store().free_in_file();
    if (file.fits(bytes)) return true;
  }
  return false;
}

void Entries::trim() {
  const TimePoint now = env_.now();
  if (now > recorded_at_ + (recording_ ? Duration(1h) : 5s)) write_record();
  if (unsaved_hole_ && state_.hole && now >= next_trim_) set_hole(state_.hole);
  const bool full = live_bytes() > limits_.max_size && !state_.hole;
  if (head_.seq == state_.trimmed.seq || (!full && now < next_trim_)) return;
  next_trim_ = now + 1s;
  if (connections_.queue_server().disk().logs_writes && room_for(0) == Room::None) return;
  // After a step that removed something, there may be more to do.
  if (trim_step(limits_)) next_trim_ = env_.now() + 50ms;
}

bool Entries::trim_step(const config::Journal& limits) {
  if (env_.now() < trim_blocked_until_) return false;
  try {
    const std::vector<Entry> first = store().after(state_.trimmed.seq, 1);
    const bool intact = !first.empty() && first[0].seq == state_.trimmed.seq + 1;
    if (intact && !trim_oldest(store(), state_, head_, limits)) return false;
  } catch (const Error& error) {
    connections_.queue_server().session().recover_from(error);
    if (error.kind() == ErrorClass::Contention) trim_blocked_until_ = env_.now() + 1min;
    return false;
  }
  reload();
  return true;
}

}  // namespace weeklyd::deliver
