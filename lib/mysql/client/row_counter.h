#pragma once

#include <deque>

#include "mysql/client/connection.h"

namespace weeklyd::mysql {

/// Counts a large table again and again, at a small cost each time. Rows mostly leave at the lowest
/// keys and arrive at the highest, so it remembers the counts of the key ranges between, and
/// recounts one per call. If that one has changed, it recounts them all. Borrows `connection`.
class RowCounter {
 public:
  /// `rows` is "FROM ... WHERE ...", and `key` a column that an index puts those
  /// rows in order of.
  RowCounter(Connection& connection, std::string rows, Column key);

  /// Empty if it needs more than `budget`, and so another call.
  std::optional<std::uint64_t> count(Duration budget);

 private:
  struct Range {
    std::string last_key;  ///< As SQL.
    std::uint64_t rows;
  };

  /// The FROM and WHERE for range `index`; one past the last is the open-ended tail.
  [[nodiscard]] std::string rows_of(std::size_t index) const;
  std::uint64_t recount(std::size_t index);

  Connection& connection_;
  std::string rows_;
  Column column_;
  std::string key_;  ///< Its name, quoted.
  std::deque<Range> ranges_;
  std::size_t turn_ = 0;
  std::size_t doubtful_ = 0;  ///< So many turns must pass before the sum is believed.
};

}  // namespace weeklyd::mysql
