#pragma once

#include "drain/status.h"

namespace weeklyd::monitor {

/// Why the daemon itself is unwell; empty if it is not. An outage is not ill health: a restart
/// would not mend it.
std::optional<std::string> ailment(const drain::Snapshot& snapshot);

/// All the queues in one line, with the first reason for a hold.
std::string status_line(const drain::Snapshot& snapshot);

}  // namespace weeklyd::monitor
