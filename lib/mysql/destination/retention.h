#pragma once

#include "mysql/client/table.h"

/// SQL about the age of rows, by their server's own clock, whatever the session's zone.
namespace weeklyd::mysql {

/// The column `name`, which the configuration's `key` names. Throws Error if `table` lacks it.
const Column& named_column(const Table& table, const std::string& name, std::string_view key);

/// The same, and it must hold a date, a time, or seconds since 1970.
const Column& time_column(const Table& table, const std::string& name, std::string_view key);

/// The value that a column of `type` would have been given `age` ago.
std::string time_ago(const Type& type, Duration age);

/// Anything below this is a zero date or a placeholder, and not an old time.
std::string earliest_real_time(const Type& type);

/// The rows of a destination table that are past their age. Borrows `connection`.
class Expired {
 public:
  /// Throws Error if the table has no such column, or it is no time.
  Expired(Connection& connection, const std::string& table, const config::Retention& retention);

  std::uint64_t count();
  /// Deletes up to `most` in one transaction, which locks no other row. Returns how many went.
  std::size_t purge(std::size_t most);

  [[nodiscard]] bool indexed() const;

 private:
  Connection& connection_;
  Table table_;
  std::string column_;
  std::string condition_;
};

}  // namespace weeklyd::mysql
