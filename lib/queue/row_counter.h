#pragma once

#include <deque>

#include "db/connection.h"

namespace weeklyd::queue {

/// Counts an InnoDB queue without scanning all of it each time. Rows leave at the head and arrive
/// at the tail, so it remembers the counts of the key ranges between, and recounts one per call.
class RowCounter {
 public:
  /// `table` and `key` are quoted names. A range has `range_rows` rows when it is made.
  RowCounter(db::Connection& connection, std::string table, std::string key,
             std::uint64_t range_rows = 20'000);

  /// Empty if the first count of a deep queue needs another call.
  std::optional<std::uint64_t> count();

 private:
  struct Range {
    std::string last_key;
    std::uint64_t rows;
  };

  /// The FROM and WHERE for range `index`; one past the last is the open-ended tail.
  [[nodiscard]] std::string rows_of(std::size_t index) const;
  std::uint64_t recount(std::size_t index);
  void forget_emptied_ranges();

  db::Connection& connection_;
  std::string table_;
  std::string key_;
  std::uint64_t range_rows_;
  std::deque<Range> ranges_;
  std::size_t turn_ = 0;
};

}  // namespace weeklyd::queue
