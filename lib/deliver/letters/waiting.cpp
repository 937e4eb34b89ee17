#include "deliver/letters/waiting.h"

#include <algorithm>

namespace weeklyd::deliver {

bool may_be_early(unsigned code) {
  return code == 1216 || code == 1452 || code == 1217 || code == 1451 || code == code::kNoPartition;
}

LetterIds WaitingLetters::from_journal() const {
  LetterIds ids;
  for (const auto& [id, letter] : letters_) {
    if (!letter.row.position.from_queue) ids.push_back(id);
  }
  return ids;
}

void WaitingLetters::add(Row letter, TimePoint failed_at, TimePoint now) {
  const std::uint64_t id = letter.position.id;
  const auto [added, fresh] =
      letters_.try_emplace(id, Letter{std::move(letter), failed_at, now, now});
  if (!fresh) return;
  for (const Place& place : added->second.row.places) by_key_.emplace(place.key.image, id);
}

void WaitingLetters::remove(std::uint64_t id) {
  const auto letter = letters_.find(id);
  if (letter == letters_.end()) return;
  for (const Place& place : letter->second.row.places) {
    auto entry = by_key_.equal_range(place.key.image).first;
    while (entry->second != id) ++entry;
    by_key_.erase(entry);
  }
  letters_.erase(letter);
}

void WaitingLetters::overtake(const Row& row, const Writer::Plan& plan, Overtaken& overtaken) {
  struct Overlap {
    std::size_t replaced = 0;  ///< Of the letter's places.
    bool could_undo = false;
  };
  std::map<std::uint64_t, Overlap> overlaps;
  for (const Place& ours : row.places) {
    const Writer::TablePlan& table = plan.tables.at(ours.table);
    if (table.counted_key) continue;  // Then neither row can replace the other.
    for (auto [entry, end] = by_key_.equal_range(ours.key.image); entry != end; ++entry) {
      const Row& letter = letters_.at(entry->second).row;
      const Place& theirs = *std::ranges::find_if(
          letter.places, [&](const Place& place) { return place.key.image == ours.key.image; });
      if (letter.position.rank() >= row.position.rank() ||
          (table.version && is_older(ours.version, theirs.version, table.version_type))) {
        continue;
      }
      Overlap& overlap = overlaps[entry->second];
      const bool same_key = theirs.key.spelling == ours.key.spelling;
      overlap.replaced += same_key ? 1 : 0;
      overlap.could_undo |= !same_key || table.order_matters() ||
                            !is_older(theirs.version, ours.version, table.version_type);
    }
  }
  for (const auto& [id, overlap] : overlaps) {
    const bool whole = overlap.replaced == letters_.at(id).row.places.size();
    if (!whole && !overlap.could_undo) continue;
    (whole ? overtaken.superseded : overtaken.doubtful).push_back(id);
    remove(id);
  }
}

LetterIds WaitingLetters::take_due(TimePoint now, std::size_t most) {
  std::vector<Letter*> due;
  for (auto& [id, letter] : letters_) {
    if (letter.due <= now) due.push_back(&letter);
  }
  // Each gets its turn. Among equals the youngest is first, as its parent is the likeliest to come.
  const auto taken = std::span(due).first(std::min(most, due.size()));
  std::ranges::nth_element(due, due.begin() + std::ssize(taken), {}, [](const Letter* letter) {
    return std::pair(letter->tries, ~letter->row.position.id);
  });
  LetterIds ids;
  for (Letter* letter : taken) {
    letter->due = now + std::clamp<Duration>((now - letter->known_since) / 4, 250ms, 1min);
    letter->tried_at = now;
    ++letter->tries;
    ids.push_back(letter->row.position.id);
  }
  std::ranges::sort(ids, {}, [this](std::uint64_t id) { return position_of(id).rank(); });
  return ids;
}

LetterIds WaitingLetters::expired(std::optional<TimePoint> start, std::size_t most) const {
  // After a pause or a restart, the parent's pipeline needs a moment too.
  constexpr auto kGrace = 5s;
  LetterIds ids;
  for (const auto& [id, letter] : letters_) {
    if (ids.size() == most) break;
    const TimePoint since = std::max(letter.failed_at, start.value_or(letter.failed_at));
    if (letter.tried_at >= std::max(since + kPatience, letter.known_since + kGrace))
      ids.push_back(id);
  }
  return ids;
}

}  // namespace weeklyd::deliver
