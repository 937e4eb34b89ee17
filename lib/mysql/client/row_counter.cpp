#include "mysql/client/row_counter.h"

#include <fmt/core.h>

#include <utility>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

constexpr std::uint64_t kRangeRows = 10'000;

}  // namespace

RowCounter::RowCounter(Connection& connection, std::string rows, Column key)
    : connection_(connection),
      rows_(std::move(rows)),
      column_(std::move(key)),
      key_(quote_name(column_.name)) {}

std::optional<std::uint64_t> RowCounter::count(Duration budget) {
  const TimePoint deadline = Clock::now() + budget;
  while (!ranges_.empty() && (ranges_.front().rows = recount(0)) == 0) {
    ranges_.pop_front();
    if (Clock::now() > deadline) return std::nullopt;
  }
  for (bool first = true; ranges_.size() > 1 && (first || doubtful_ > 0); first = false) {
    if (!first && Clock::now() > deadline) return std::nullopt;
    turn_ = turn_ % (ranges_.size() - 1) + 1;
    const std::uint64_t rows = recount(turn_);
    // A range that is empty now may only have been overtaken by the removals at the low end.
    const bool changed = std::exchange(ranges_[turn_].rows, rows) != rows && recount(0) > 0;
    doubtful_ = doubtful_ > 0 ? doubtful_ - 1 : changed ? ranges_.size() - 2 : 0;
  }
  for (;;) {
    const auto boundary = connection_.rows(
        fmt::format("SELECT {0} {1} AND {0} IS NOT NULL ORDER BY {0} LIMIT 1 OFFSET {2}", key_,
                    rows_of(ranges_.size()), kRangeRows - 1));
    if (boundary.empty()) break;
    Range& range = ranges_.emplace_back(Range{"", kRangeRows});
    append_typed(range.last_key, boundary[0].text(), column_.type);
    // More rows may have the same value.
    if (!column_.auto_increment()) range.rows = recount(ranges_.size() - 1);
    if (Clock::now() > deadline) return std::nullopt;
  }
  std::uint64_t total = recount(ranges_.size());
  for (const Range& range : ranges_) total += range.rows;
  return total;
}

std::string RowCounter::rows_of(std::size_t index) const {
  std::string sql = rows_;
  if (index > 0) sql += fmt::format(" AND {} > {}", key_, ranges_[index - 1].last_key);
  if (index < ranges_.size())
    sql += fmt::format(" AND ({0} <= {1} OR {0} IS NULL)", key_, ranges_[index].last_key);
  return sql;
}

std::uint64_t RowCounter::recount(std::size_t index) {
  return connection_.row("SELECT COUNT(*) " + rows_of(index)).number();
}

}  // namespace weeklyd::mysql
