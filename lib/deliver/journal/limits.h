#pragma once

#include <filesystem>
#include <span>

#include "config/config.h"
#include "deliver/interfaces/journal_store.h"

/// How much a journal may keep: by age, by size, and by the room on its server's disk.
namespace weeklyd::deliver {

enum class Room {
  Plenty,
  Short,  ///< Old entries are to make room for new ones, but the file may still grow.
  None,   ///< The file must not grow.
};

std::uint64_t min_free(const config::Journal& limits, const std::filesystem::space_info& disk);

/// For an entry that takes `bytes`.
Room room_on(const std::filesystem::space_info& disk, const config::Journal& limits,
             std::uint64_t bytes);

/// The journal's file, as one queue sees it while the disk is short of room.
struct JournalFile {
  std::uint64_t free;  ///< Within the file.
  std::uint64_t live;  ///< In this queue's entries.
  /// What this queue has trimmed for room and not yet used. The server frees it some time later.
  std::uint64_t credit;

  /// Whether an entry of `bytes` can be written without making it longer.
  [[nodiscard]] bool fits(std::uint64_t bytes) const;
  /// How much to trim before that entry. InnoDB gives no room back to the disk, so this never runs
  /// more than a few MiB ahead of the entries written, and spares a journal too small to help.
  [[nodiscard]] std::uint64_t to_trim(std::uint64_t bytes) const;
};

/// The last of the `oldest` entries that one small step of trimming removes; null for none. The
/// size always wins. Age counts only outside a rewind, and from `keep` after the last trouble,
/// since the real dump often arrives long after a blank server. No I/O.
const Entry* last_to_trim(std::span<const Entry> oldest, const JournalState& state,
                          const Entry& head, const config::Journal& limits, UnixTime now);

/// Takes that step, under the queue's lock. Returns whether it removed anything.
bool trim_oldest(JournalStore& journal, const JournalState& state, const Entry& head,
                 const config::Journal& limits);

}  // namespace weeklyd::deliver
