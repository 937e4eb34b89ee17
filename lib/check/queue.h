#pragma once

#include "check/check.h"
#include "queue/queue.h"

namespace weeklyd::check {

/// Reports on the grants and tables that the daemon needs beside `queue`. Returns whether the queue
/// itself can be read.
bool check_beside_queue(db::Connection& connection, const config::Pipeline& pipeline,
                        const config::Queue& queue, Section& section);

/// Rehearses what the daemon does with a queue that it has opened. Throws db::Error as it would.
void check_queue(queue::Queue& queue, const config::Pipeline& pipeline, const config::Queue& config,
                 Section& section);

/// The columns of the next rows that a rewind owes, if one is under way.
std::optional<db::Columns> columns_owed(db::Connection& connection, const config::Queue& queue);

}  // namespace weeklyd::check
