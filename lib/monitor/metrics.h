#pragma once

#include <prometheus/metric_family.h>

#include "drain/status.h"

namespace weeklyd::monitor {

/// The metrics of docs/metrics.md. A figure that the snapshot lacks is left out.
std::vector<prometheus::MetricFamily> to_metrics(const drain::Snapshot& snapshot);

}  // namespace weeklyd::monitor
