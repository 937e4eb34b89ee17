#pragma once

#include "check/check.h"
#include "weekly/mapping.h"

namespace weeklyd::check {

/// Reports what would stop rows of `source` from reaching `destination`, and the columns in which
/// some would become dead letters. Returns the mapping. Asks no server.
weekly::Mapping check_columns(const weekly::Source& source, const db::Table& destination,
                              const config::ColumnRules& rules, Section& section);

}  // namespace weeklyd::check
