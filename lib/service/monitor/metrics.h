#pragma once

#include "service/http_server.h"
#include "service/snapshot.h"

namespace weeklyd::monitor {

/// The metrics of docs/metrics.md. A figure that the snapshot lacks is left out.
std::string to_metrics(const service::Snapshot& snapshot);

/// Answers /metrics and /healthz. No request changes anything.
service::Response answer(const service::Request& request, const service::Snapshot& snapshot);

}  // namespace weeklyd::monitor
