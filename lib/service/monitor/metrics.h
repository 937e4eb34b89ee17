#pragma once

#include "service/snapshot.h"

namespace weeklyd::monitor {

/// The metrics of docs/metrics.md. A figure that the snapshot lacks is left out.
std::string to_metrics(const service::Snapshot& snapshot);

}  // namespace weeklyd::monitor
