#include "deliver/journal/trimming.h"

#include "core/units.h"

namespace weeklyd::deliver {

const mysql::Entry* last_to_trim(std::span<const mysql::Entry> oldest,
                                 const mysql::JournalState& state, const mysql::Entry& head,
                                 const config::Journal& limits, UnixTime now) {
  constexpr std::size_t kStepBytes = 8 * kMiB;
  const bool by_age = !state.cursor && now - state.troubled_at > limits.keep;
  // A little more than is needed, so that a full journal is not trimmed after every small batch.
  const bool full = head.total_bytes - state.trimmed.total_bytes > limits.max_size;
  const std::uint64_t room =
      limits.max_size - std::min<std::uint64_t>(limits.max_size / 16, kMiB / 4);

  const mysql::Entry* last = nullptr;
  for (const mysql::Entry& entry : oldest) {
    const std::uint64_t before = (last != nullptr ? *last : state.trimmed).total_bytes;
    const bool due = (full && head.total_bytes - before > room) ||
                     (by_age && now - entry.written_at > limits.keep);
    if (!due || before - state.trimmed.total_bytes >= kStepBytes) break;
    last = &entry;
  }
  return last;
}

bool trim_oldest(mysql::Journal& journal, const mysql::JournalStateRow& row,
                 const mysql::JournalState& state, const mysql::Entry& head,
                 const config::Journal& limits) {
  const UnixTime now = journal.now();
  if (last_to_trim(journal.after(state.trimmed.seq, 1), state, head, limits, now) == nullptr)
    return false;
  const std::vector<mysql::Entry> oldest = journal.after(state.trimmed.seq, 1000);
  const mysql::Entry* last = last_to_trim(oldest, state, head, limits, now);
  if (last != nullptr) journal.trim_through(*last, row);
  return last != nullptr;
}

}  // namespace weeklyd::deliver
