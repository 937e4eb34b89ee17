#include "deliver/journal/room.h"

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

}  // namespace weeklyd::deliver
