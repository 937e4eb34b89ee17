#include "service/backlog/estimates.h"

namespace weeklyd::service {

Duration FirstSeen::age(const Look& look) {
  // Rows that went without our consumer's doing cannot be counted.
  if (look.depth == 0 || (look.head != head_ && look.removed_after == removed_)) marks_.clear();
  head_ = look.head;
  removed_ = look.removed_before;

  const std::uint64_t rows_ever = look.removed_before + look.depth;
  while (!marks_.empty() && marks_.front().rows_ever <= look.removed_after) marks_.pop_front();
  if (look.depth > 0 && (marks_.empty() || marks_.back().rows_ever < rows_ever)) {
    marks_.push_back({look.at, rows_ever});
  }
  // Forgetting marks only makes the bound lower.
  constexpr std::size_t kMostMarks = 4096;
  if (marks_.size() > kMostMarks) {
    for (std::size_t i = 0; i < kMostMarks / 2; ++i) marks_[i] = marks_[2 * i];
    marks_.resize(kMostMarks / 2);
  }
  return marks_.empty() ? Duration() : look.at - marks_.front().at;
}

}  // namespace weeklyd::service
