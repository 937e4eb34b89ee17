#include "drain/letters/waiting.h"

#include <algorithm>

#include "weekly/fit.h"

namespace weeklyd::drain {

bool may_be_early(unsigned code) {
  return code == 1216 || code == 1452 || code == 1217 || code == 1451 ||
         code == db::code::kNoPartition;
}

void WaitingLetters::add(Row letter, TimePoint failed_at, TimePoint now) {
  const std::uint64_t id = letter.position.id;
  const auto [added, fresh] =
      letters_.try_emplace(id, Letter{std::move(letter), failed_at, now, now});
  if (fresh) by_key_.emplace(added->second.row.key.image, id);
}

void WaitingLetters::remove(std::uint64_t id) {
  const auto letter = letters_.find(id);
  if (letter == letters_.end()) return;
  auto entry = by_key_.equal_range(letter->second.row.key.image).first;
  while (entry->second != id) ++entry;
  by_key_.erase(entry);
  letters_.erase(letter);
}

void WaitingLetters::overtake(const Row& row, const db::Type* version, Overtaken& overtaken) {
  Ids ids;
  for (auto [entry, end] = by_key_.equal_range(row.key.image); entry != end; ++entry) {
    const Row& letter = letters_.at(entry->second).row;
    if (letter.position >= row.position ||
        (version != nullptr && weekly::is_older(row.version, letter.version, *version))) {
      continue;
    }
    (letter.key.spelling == row.key.spelling ? overtaken.superseded : overtaken.doubtful)
        .push_back(entry->second);
    ids.push_back(entry->second);
  }
  for (const std::uint64_t id : ids) remove(id);
}

WaitingLetters::Ids WaitingLetters::take_due(TimePoint now, std::size_t most) {
  Ids ids;
  // The youngest first, as their parents are the likeliest to come.
  for (auto entry = letters_.rbegin(); entry != letters_.rend() && ids.size() < most; ++entry) {
    Letter& letter = entry->second;
    if (letter.due > now) continue;
    letter.due = now + std::clamp<Duration>((now - letter.known_since) / 4, 250ms, 1min);
    ids.push_back(entry->first);
  }
  std::ranges::sort(ids, {}, [this](std::uint64_t id) { return position_of(id); });
  return ids;
}

WaitingLetters::Ids WaitingLetters::expired(TimePoint now, std::optional<TimePoint> start,
                                            std::size_t most) const {
  Ids ids;
  for (const auto& [id, letter] : letters_) {
    if (ids.size() == most ||
        now - std::max(letter.failed_at, start.value_or(letter.failed_at)) < kPatience)
      break;
    ids.push_back(id);
  }
  return ids;
}

}  // namespace weeklyd::drain
