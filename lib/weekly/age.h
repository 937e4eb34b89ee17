#pragma once

#include "db/table.h"

/// SQL about the age of rows, by their server's own clock, whatever the session's zone.
namespace weeklyd::weekly {

/// The column `name`, which the configuration's `key` names. Throws db::Error if `table` lacks it.
const db::Column& named_column(const db::Table& table, const std::string& name,
                               std::string_view key);

/// The same, and it must hold a date, a time, or seconds since 1970.
const db::Column& time_column(const db::Table& table, const std::string& name,
                              std::string_view key);

/// The value that a column of `type` would have been given `age` ago.
std::string time_ago(const db::Type& type, Duration age);

/// Anything below this is a zero date or a placeholder, and not an old time.
std::string earliest_real_time(const db::Type& type);

}  // namespace weeklyd::weekly
