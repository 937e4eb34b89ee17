#pragma once

#include "mysql/destination/mapping.h"
#include "tools/check/check.h"

namespace weeklyd::check {

/// Reports the columns in which some rows of `source` would become dead letters, or keys would
/// part. `mapping` has no findings. Each fix is also applied to `destination`, so that a fix for
/// another queue builds on it. Asks no server.
void check_columns(const deliver::Shape& source, const mysql::Mapping& mapping,
                   const config::ColumnRules& rules, mysql::Table& destination, Section& section);

/// Reports the columns that need a value and get none.
void check_unwritten(mysql::Connection& connection, const mysql::Mapping& mapping,
                     mysql::Table& destination, Section& section);

}  // namespace weeklyd::check
