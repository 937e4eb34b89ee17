#include "deliver/routing.h"

#include <fmt/core.h>

#include <algorithm>

namespace weeklyd::deliver {

Routing::Routing(std::vector<Evaluation> tables, const std::vector<Refusal>& failures,
                 const config::Destination& to)
    : size_(tables.at(0).matches.size()), tables_(std::move(tables)) {
  for (const Evaluation& table : tables_) {
    std::vector<std::uint32_t>& before = before_.emplace_back(1, 0);
    for (const Match match : table.matches)
      before.push_back(before.back() + (match >= Match::Write ? 1U : 0U));
    invariant(table.matches.size() == size_ && before.back() == table.rows.size(),
              "a table has a row for each of its matches");
  }
  for (const Refusal& failure : failures) failures_.emplace(failure.row, failure);
  for (std::size_t row = 0; row < size_ && to.unmatched != config::Unmatched::Skip; ++row) {
    if (!drops(row)) continue;
    const auto unknown = std::ranges::find(tables_, Match::Unknown,
                                           [row](const auto& table) { return table.matches[row]; });
    if (unknown == tables_.end() && to.unmatched == config::Unmatched::Drop) continue;
    const std::string reason =
        unknown == tables_.end()
            ? "the row matches no table's 'where'; if it is not wanted, say 'unmatched: drop'"
            : fmt::format("the row matches no table, and the 'where' of {} is NULL for it",
                          to.tables.at(static_cast<std::size_t>(unknown - tables_.begin())).name);
    failures_.emplace(row, Refusal{row, bad_row(code::kUnmatched, reason), std::nullopt});
  }
}

Rows Routing::in(std::size_t table, std::size_t first, std::size_t count) const {
  if (tables_.empty()) return plain_.drop(first).take(count);
  return Rows(tables_[table].rows).take(before_[table][first + count]).drop(before_[table][first]);
}

const Refusal* Routing::failure(std::size_t row) const {
  const auto found = failures_.find(row);
  return found == failures_.end() ? nullptr : &found->second;
}

bool Routing::has(std::size_t row, Match match) const {
  return std::ranges::any_of(tables_, [&](auto& table) { return table.matches[row] == match; });
}

bool Routing::drops(std::size_t row) const {
  return !tables_.empty() && !has(row, Match::Write) && !has(row, Match::Delete) &&
         failure(row) == nullptr;
}

std::size_t Routing::within(std::size_t first, std::size_t count, std::size_t bytes) const {
  const auto fit = [&](std::size_t rows) {
    std::size_t total = 0;
    for (std::size_t table = 0; table < tables(); ++table) total += in(table, first, rows).bytes();
    return total <= bytes;
  };
  std::size_t fitting = 1;
  for (std::size_t most = count; fitting < most;) {
    const std::size_t middle = (fitting + most + 1) / 2;
    fit(middle) ? fitting = middle : most = middle - 1;
  }
  return fitting;
}

std::size_t Routing::run_from(std::size_t first, std::size_t end, Order order) const {
  bool writes = false;
  bool deletes = false;
  std::size_t row = first;
  for (; row < end && order == Order::ByRuns; ++row) {
    writes = writes || has(row, Match::Write);
    deletes = deletes || has(row, Match::Delete);
    if (writes && deletes) break;
  }
  return std::max<std::size_t>(row - first, 1);
}

std::vector<Step> Routing::steps(std::size_t first, std::size_t count, Order order) const {
  std::vector<Step> steps;
  const auto add = [&](std::size_t table, Rows rows) {
    if (rows.empty()) return;
    if (steps.empty() || steps.back().table != table) return steps.push_back({table, rows});
    steps.back().rows =
        in(table, 0, size_).take(rows.offset() + rows.size()).drop(steps.back().rows.offset());
  };
  if (order == Order::Free || tables() == 1) {
    for (std::size_t table = 0; table < tables(); ++table) add(table, in(table, first, count));
    return steps;
  }
  for (const std::size_t end = first + count; first < end;) {
    const std::size_t run = run_from(first, end, order);
    const auto deletes = [&](std::size_t table) {
      return std::ranges::contains(std::span(tables_[table].matches).subspan(first, run),
                                   Match::Delete);
    };
    for (std::size_t table = 0; table < tables(); ++table) {
      if (!deletes(table)) add(table, in(table, first, run));
    }
    for (std::size_t table = tables(); table-- > 0;) {
      if (deletes(table)) add(table, in(table, first, run));
    }
    first += run;
  }
  return steps;
}

}  // namespace weeklyd::deliver
