#pragma once

#include "deliver/routing.h"
#include "mysql/destination/expressions.h"

namespace weeklyd::mysql {

/// As deliver::Writer::route(). `mappings` has one for each table of `to`.
///
/// One query evaluates all `expressions` for some thousand rows. Only the rows that it leaves in
/// doubt are asked about again, one expression at a time and only where that is needed, which
/// shows the row and the expression that fail.
///
/// `at_once` is how many rows a query may have before their values take too much memory. It is
/// learnt here, and the caller keeps it for the next call.
deliver::Routing evaluate(RowQuery& query, const Expressions& expressions,
                          std::span<const Mapping> mappings, const config::Destination& to,
                          Rows rows, std::size_t& at_once);

}  // namespace weeklyd::mysql
