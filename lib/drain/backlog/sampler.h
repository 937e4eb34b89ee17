#pragma once

#include "base/heartbeat.h"
#include "drain/assignment.h"

namespace weeklyd::drain {

/// A reading older than this is not published: its server is hung or gone.
constexpr auto kBacklogLifetime = 3s;

/// Keeps the backlog in its status fresh, on a connection of its own, until `stop`. It logs
/// nothing: the consumer meets the same faults.
void sample_backlog(const Assignment& assignment, Heartbeat& heartbeat,
                    const std::stop_token& stop);

}  // namespace weeklyd::drain
