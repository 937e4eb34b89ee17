#pragma once

#include <memory>

#include "config/config.h"
#include "core/guarded.h"
#include "deliver/pacing/pace.h"
#include "deliver/status.h"

namespace weeklyd::service {

/// What a pipeline's threads share with the rest of the daemon. A reload makes a new Desk with the
/// same parts, so counters, the rate cap and a replay in progress carry on.
struct Desk {
  /// Takes over from `earlier`, if that is not null.
  Desk(const config::Pipeline& config, const Desk* earlier);

  std::shared_ptr<Guarded<deliver::RateCap>> rate_cap;
  std::vector<std::shared_ptr<Guarded<deliver::QueueStatus>>>
      queues;  ///< In the order of `config.from`.
};

}  // namespace weeklyd::service
