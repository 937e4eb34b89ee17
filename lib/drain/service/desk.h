#pragma once

#include <memory>

#include "base/guarded.h"
#include "config/config.h"
#include "drain/pacing/pace.h"
#include "drain/status.h"

namespace weeklyd::drain {

/// What a pipeline's threads share with the rest of the daemon. A reload makes a new Desk with the
/// same parts, so counters, the rate cap and a replay in progress carry on.
struct Desk {
  /// Takes over from `earlier`, if that is not null.
  Desk(const config::Pipeline& config, const Desk* earlier);

  std::shared_ptr<Guarded<RateCap>> rate_cap;
  std::vector<std::shared_ptr<Guarded<QueueStatus>>> queues;  ///< In the order of `config.from`.
};

}  // namespace weeklyd::drain
