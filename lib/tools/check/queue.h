#pragma once

#include "mysql/queue/queue.h"
#include "tools/check/check.h"

namespace weeklyd::check {

/// Reports on the grants and tables that the daemon needs beside `queue`. Returns whether the queue
/// itself can be read.
bool check_beside_queue(mysql::Connection& connection, const config::Pipeline& pipeline,
                        const config::Queue& queue, Section& section);

/// Rehearses what the daemon does with a queue that it has opened. Throws Error as it would.
void check_queue(mysql::Queue& queue, const config::Pipeline& pipeline, const config::Queue& config,
                 Section& section);

/// The columns of the next rows that a rewind owes, if one is under way.
std::optional<Columns> columns_owed(mysql::Connection& connection, const config::Queue& queue);

}  // namespace weeklyd::check
