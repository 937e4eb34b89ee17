#pragma once

#include "check/check.h"
#include "weekly/mapping.h"

namespace weeklyd::check {

/// Reports the columns in which some rows of `source` would become dead letters, or keys would
/// part. `mapping` has no findings. Each fix is also applied to `destination`, so that a fix for
/// another queue builds on it. Asks no server.
void check_columns(const weekly::Source& source, const weekly::Mapping& mapping,
                   const config::ColumnRules& rules, db::Table& destination, Section& section);

/// Reports the columns that need a value and get none.
void check_unwritten(db::Connection& connection, const weekly::Mapping& mapping,
                     db::Table& destination, Section& section);

}  // namespace weeklyd::check
