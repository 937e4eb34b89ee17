#include "deliver/journal/limits.h"

#include <algorithm>

#include "core/units.h"

namespace weeklyd::deliver {
namespace {

/// InnoDB makes a file 4 MiB longer at a time, as soon as less than that is free in it.
constexpr std::uint64_t kGrowth = 5 * kMiB;
/// Enough for the entries that are written while the server frees what was trimmed.
constexpr std::uint64_t kHeadroom = 12 * kMiB;
/// Of the room within a file, the server's own purge may have this much reserved at any moment.
constexpr std::uint64_t kReserved = 2 * kMiB;

}  // namespace

std::uint64_t min_free(const config::Journal& limits, const std::filesystem::space_info& disk) {
  return limits.min_free.value_or(std::min<std::uint64_t>(1024 * kMiB, disk.capacity / 10));
}

Room room_on(const std::filesystem::space_info& disk, const config::Journal& limits,
             std::uint64_t bytes) {
  const std::uint64_t least = min_free(limits, disk);
  const std::uint64_t spare =
      disk.available - std::min<std::uint64_t>(disk.available, kGrowth + bytes);
  if (spare <= least) return Room::None;
  return spare - least < std::min(least, kHeadroom) ? Room::Short : Room::Plenty;
}

bool JournalFile::fits(std::uint64_t bytes) const { return free >= kGrowth + kReserved + bytes; }

std::uint64_t JournalFile::to_trim(std::uint64_t bytes) const {
  const std::uint64_t wanted = kHeadroom + kReserved + bytes;
  const std::uint64_t coming = std::max(free, credit);
  if (coming >= wanted) return 0;
  return live >= 2 * (wanted - coming) + kHeadroom ? wanted - coming : 0;
}

const Entry* last_to_trim(std::span<const Entry> oldest, const JournalState& state,
                          const Entry& head, const config::Journal& limits, UnixTime now) {
  constexpr std::size_t kStepBytes = 8 * kMiB;
  const bool by_age = !state.cursor && now - state.troubled_at > limits.keep;
  // A little more than is needed, so that a full journal is not trimmed after every small batch.
  const bool full = head.total_bytes - state.trimmed.total_bytes > limits.max_size;
  const std::uint64_t room =
      limits.max_size - std::min<std::uint64_t>(limits.max_size / 16, kMiB / 4);

  const Entry* last = nullptr;
  for (const Entry& entry : oldest) {
    const std::uint64_t before = (last != nullptr ? *last : state.trimmed).total_bytes;
    const bool due = (full && head.total_bytes - before > room) ||
                     (by_age && now - entry.written_at > limits.keep);
    if (!due || before - state.trimmed.total_bytes >= kStepBytes) break;
    last = &entry;
  }
  return last;
}

bool trim_oldest(JournalStore& journal, const JournalState& state, const Entry& head,
                 const config::Journal& limits) {
  const UnixTime now = journal.now();
  if (last_to_trim(journal.after(state.trimmed.seq, 1), state, head, limits, now) == nullptr)
    return false;
  const std::vector<Entry> oldest = journal.after(state.trimmed.seq, 1000);
  const Entry* last = last_to_trim(oldest, state, head, limits, now);
  if (last != nullptr) journal.trim_through(*last);
  return last != nullptr;
}

}  // namespace weeklyd::deliver
