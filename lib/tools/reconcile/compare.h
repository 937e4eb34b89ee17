#pragma once

#include "core/rows.h"
#include "mysql/destination/mapping.h"

namespace weeklyd::reconcile {

/// What the destination has of a row. With no version, any difference makes its row the older.
enum class Standing { Missing, Older, Current };

/// One for each of `rows`, which are as `mapping` takes them. The session must be in UTC.
std::vector<Standing> compare(mysql::Connection& destination, const mysql::Mapping& mapping,
                              Rows rows);

}  // namespace weeklyd::reconcile
