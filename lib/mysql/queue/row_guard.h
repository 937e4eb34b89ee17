#pragma once

#include "deliver/interfaces/queue.h"
#include "mysql/queue/projection.h"

namespace weeklyd::mysql {

/// The most SQL that row_guard_sql() takes for each row, besides the projection's expressions.
constexpr std::size_t kGuardBytesPerRow = 40;

/// A condition that holds for exactly the table's rows that are equal to one of `rows`, which are
/// some of `window`.
std::string row_guard_sql(const Projection& projection, const deliver::Window& window, Rows rows);

}  // namespace weeklyd::mysql
