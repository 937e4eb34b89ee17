#include "mysql/destination/age.h"

#include <fmt/core.h>

namespace weeklyd::mysql {

const Column& named_column(const Table& table, const std::string& name, std::string_view key) {
  if (const auto index = find_column(table.columns, name)) return table.columns[*index];
  throw Error(ErrorClass::NeedsPerson,
              fmt::format("'{}' names column {}, which {} lacks; did you mean {}?", key, name,
                          table.name, nearest_column(table.columns, name)));
}

const Column& time_column(const Table& table, const std::string& name, std::string_view key) {
  const Column& column = named_column(table, name, key);
  if (column.type.is_string() || column.type.family == Family::Time) {
    throw Error(ErrorClass::NeedsPerson,
                fmt::format("'{}' needs a date or a time, but {}.{} is {}", key, table.name,
                            column.name, column.type.declared));
  }
  return column;
}

std::string time_ago(const Type& type, Duration age) {
  const long seconds = age / 1s;
  if (type.is_number()) return fmt::format("UNIX_TIMESTAMP() - {}", seconds);
  if (type.family == Family::Timestamp)
    return fmt::format("FROM_UNIXTIME(GREATEST(UNIX_TIMESTAMP() - {}, 1))", seconds);
  const std::string local = fmt::format(
      "CONVERT_TZ(UTC_TIMESTAMP() - INTERVAL {} SECOND, '+00:00', @@global.time_zone)", seconds);
  return type.family == Family::Date ? fmt::format("DATE({})", local) : local;
}

std::string earliest_real_time(const Type& type) {
  // From 2001 on, so that a number such as 20270101, or an ID, is not taken for a time.
  if (type.is_number()) return "1000000000";
  return type.family == Family::Timestamp ? "FROM_UNIXTIME(1)" : "'0001-01-01'";
}

}  // namespace weeklyd::mysql
