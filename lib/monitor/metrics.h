#pragma once

#include "drain/status.h"

namespace weeklyd::monitor {

/// The metrics of docs/metrics.md. A figure that the snapshot lacks is left out.
std::string to_metrics(const drain::Snapshot& snapshot);

}  // namespace weeklyd::monitor
