#pragma once

#include "service/snapshot.h"

namespace weeklyd::monitor {

/// Why the daemon itself is unwell; empty if it is not. An outage is not ill health: a restart
/// would not mend it.
std::optional<std::string> ailment(const service::Snapshot& snapshot);

/// All the queues in one line, with the first reason for a hold.
std::string status_line(const service::Snapshot& snapshot);

}  // namespace weeklyd::monitor
