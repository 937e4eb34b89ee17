#include "queue/row_counter.h"

#include <fmt/core.h>

namespace weeklyd::queue {

RowCounter::RowCounter(db::Connection& connection, std::string table, std::string key,
                       std::uint64_t range_rows)
    : connection_(connection),
      table_(std::move(table)),
      key_(std::move(key)),
      range_rows_(range_rows) {}

std::optional<std::uint64_t> RowCounter::count() {
  const TimePoint deadline = Clock::now() + 1s;
  forget_emptied_ranges();
  for (;;) {
    const auto boundary =
        connection_.rows(fmt::format("SELECT {0} {1} ORDER BY {0} LIMIT 1 OFFSET {2}", key_,
                                     rows_of(ranges_.size()), range_rows_ - 1));
    if (boundary.empty()) break;
    ranges_.push_back({boundary[0].text(), range_rows_});
    if (Clock::now() > deadline) return std::nullopt;
  }
  if (!ranges_.empty()) {
    turn_ = (turn_ + 1) % ranges_.size();
    ranges_[turn_].rows = recount(turn_);
  }
  std::uint64_t total = recount(ranges_.size());
  for (const Range& range : ranges_) total += range.rows;
  return total;
}

void RowCounter::forget_emptied_ranges() {
  while (!ranges_.empty()) {
    ranges_.front().rows = recount(0);
    if (ranges_.front().rows > 0) return;
    ranges_.pop_front();
  }
}

std::string RowCounter::rows_of(std::size_t index) const {
  std::string sql = fmt::format("FROM {} WHERE 1", table_);
  if (index > 0) sql += fmt::format(" AND {} > {}", key_, ranges_[index - 1].last_key);
  if (index < ranges_.size()) sql += fmt::format(" AND {} <= {}", key_, ranges_[index].last_key);
  return sql;
}

std::uint64_t RowCounter::recount(std::size_t index) {
  return connection_.row("SELECT COUNT(*) " + rows_of(index)).number();
}

}  // namespace weeklyd::queue
