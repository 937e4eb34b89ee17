#include "deliver/refusals/verdict.h"

#include <fmt/core.h>

namespace weeklyd::deliver {
namespace {

/// The first refusal with an unclear error and no later row to vouch for the destination.
const Refusal* first_unproven(const Attempt& attempt, const Vouches& vouches) {
  std::vector<bool> refused(attempt.rows);
  for (const Refusal& refusal : attempt.refusals) refused[refusal.row] = true;
  for (const Refusal& refusal : attempt.refusals) {
    bool proven = refusal.error.kind() == ErrorClass::Row;
    for (std::size_t later = refusal.row + 1; !proven && later < attempt.rows; ++later) {
      proven = !refused[later] && vouches(later, refusal.row);
    }
    if (!proven) return &refusal;
  }
  return nullptr;
}

}  // namespace

void RefusalHistory::record(const Attempt& attempt) {
  for (const Refusal& refusal : attempt.refusals) refused_.push_back(rows_ + refusal.row);
  while (refused_.size() > kTolerated) refused_.pop_front();
  rows_ += attempt.rows;
}

void RefusalHistory::forgive(std::size_t rows) {
  for (; rows > 0 && !refused_.empty(); --rows) refused_.pop_front();
}

const Refusal* RefusalHistory::flood_in(const Attempt& attempt) const {
  const std::size_t earlier = refused_.size();
  const auto position = [&](std::size_t n) {
    return n < earlier ? refused_[n] : rows_ + attempt.refusals[n - earlier].row;
  };
  for (std::size_t last = kTolerated; last < earlier + attempt.refusals.size(); ++last) {
    const std::size_t first = last - kTolerated;
    if (position(last) - position(first) < kSpan) {
      return &attempt.refusals[std::max(first, earlier) - earlier];
    }
  }
  return nullptr;
}

std::optional<Obstacle> judge(const Attempt& attempt, const RefusalHistory* history,
                              const Vouches& vouches) {
  if (attempt.refusals.empty()) return std::nullopt;
  const Refusal* unproven = first_unproven(attempt, vouches);
  const Refusal* flood = history == nullptr ? nullptr : history->flood_in(attempt);
  if (unproven != nullptr && (flood == nullptr || unproven->row <= flood->row)) {
    return Obstacle{unproven->row, unproven->error};
  }
  if (flood == nullptr) return std::nullopt;
  return Obstacle{
      flood->row,
      Error(ErrorClass::NeedsPerson,
            fmt::format("over {} of the last {} rows were refused, which points at the schema (try "
                        "'weeklyd check'; if the rows are bad, 'weeklyd replay --accept-dead'): {}",
                        RefusalHistory::kTolerated, RefusalHistory::kSpan, flood->error.what()),
            flood->error.origin())};
}

}  // namespace weeklyd::deliver
