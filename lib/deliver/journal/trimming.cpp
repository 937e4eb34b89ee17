#include "deliver/journal/trimming.h"

#include "core/units.h"

namespace weeklyd::deliver {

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
