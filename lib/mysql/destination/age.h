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

}  // namespace weeklyd::mysql
