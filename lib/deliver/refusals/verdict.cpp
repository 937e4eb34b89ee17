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
      proven = !refused[later] && vouches(later, refusal);
    }
    if (!proven) return &refusal;
  }
  return nullptr;
}

/// An attempt as one table sees it, or with none, as a whole.
struct Share {
  std::optional<std::size_t> table;
  std::size_t rows;
  std::vector<std::pair<std::size_t, const Refusal*>> refusals{};  ///< Each after so many rows.
};

std::vector<Share> shares_of(const Attempt& attempt) {
  std::vector<Share> shares = {{std::nullopt, attempt.rows}};
  const Routing* routing = attempt.routing.get();
  const bool routed = routing != nullptr && !routing->plain();
  for (std::size_t table = 0; routed && table < routing->tables(); ++table)
    shares.push_back({table, routing->in(table, 0, attempt.rows).size()});
  for (const Refusal& refusal : attempt.refusals) {
    shares[0].refusals.emplace_back(refusal.row, &refusal);
    if (!routed || !refusal.table) continue;
    shares[1 + *refusal.table].refusals.emplace_back(
        routing->in(*refusal.table, 0, refusal.row).size(), &refusal);
  }
  return shares;
}

}  // namespace

void RefusalHistory::record(const Attempt& attempt) {
  for (const Share& share : shares_of(attempt)) {
    Tally& tally = tallies_[share.table];
    for (const auto& [row, refusal] : share.refusals) tally.refused.push_back(tally.rows + row);
    while (tally.refused.size() > kTolerated) tally.refused.pop_front();
    tally.rows += share.rows;
  }
}

void RefusalHistory::forgive(std::size_t rows) {
  for (auto& [table, tally] : tallies_) {
    for (std::size_t n = 0; n < rows && !tally.refused.empty(); ++n) tally.refused.pop_front();
  }
}

const Refusal* RefusalHistory::flood_in(const Attempt& attempt) const {
  const Refusal* flood = nullptr;
  for (const Share& share : shares_of(attempt)) {
    const auto known = tallies_.find(share.table);
    Tally tally = known == tallies_.end() ? Tally() : known->second;
    const std::size_t earlier = tally.refused.size();
    for (const auto& [row, refusal] : share.refusals) tally.refused.push_back(tally.rows + row);
    for (std::size_t first = 0; first + kTolerated < tally.refused.size(); ++first) {
      if (tally.refused[first + kTolerated] - tally.refused[first] >= kSpan) continue;
      const Refusal* start = share.refusals[std::max(first, earlier) - earlier].second;
      if (flood == nullptr || start->row < flood->row) flood = start;
      break;
    }
  }
  return flood;
}

bool mostly_refused(const Attempt& attempt) {
  return std::ranges::any_of(shares_of(attempt), [](const Share& share) {
    return share.refusals.size() * 2 > share.rows;
  });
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
            fmt::format("over {} of the last {} rows were refused, which points at the schema: {}",
                        RefusalHistory::kTolerated, RefusalHistory::kSpan, flood->error.what()),
            flood->error.origin())
          .with_advice("compare 'weeklyd peek' with 'weeklyd check'; mend the table, or if the "
                       "rows are bad, 'weeklyd replay --accept-dead'")};
}

}  // namespace weeklyd::deliver
