#pragma once

#include "weekly/mapping.h"

/// CREATE TABLE statements for a pipeline that lacks one of its tables. They ask no server.
namespace weeklyd::check {

/// A queue that fits `destination`. Empty if that is missing too, unless it is the diary queue.
std::string create_queue_sql(const config::Queue& queue, bool q4m, const config::ColumnRules& rules,
                             const db::Columns& destination);

/// A destination that `source` fits.
std::string create_destination_sql(const weekly::Source& source, const config::Pipeline& pipeline);

}  // namespace weeklyd::check
