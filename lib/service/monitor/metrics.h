#pragma once

#include "service/http_server.h"
#include "service/service.h"

/// What monitors are told, all from a snapshot.
namespace weeklyd::monitor {

/// Why the daemon itself is unwell; empty if it is not. An outage is not ill health: a restart
/// would not mend it.
std::optional<std::string> ailment(const service::Snapshot& snapshot);

/// All the queues in one line, with the first reason for a hold.
std::string status_line(const service::Snapshot& snapshot);

/// The metrics of docs/metrics.md. A figure that the snapshot lacks is left out.
std::string to_metrics(const service::Snapshot& snapshot);

/// Answers /metrics and /healthz. No request changes anything.
service::Response answer(const service::Request& request, const service::Snapshot& snapshot);

}  // namespace weeklyd::monitor
