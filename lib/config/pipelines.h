#pragma once

#include "config/config.h"
#include "config/node.h"

namespace weeklyd::config {

/// Adds what is under `pipelines` to `config`, which has its servers already.
void read_pipelines(const Node& node, Config& config);

}  // namespace weeklyd::config
