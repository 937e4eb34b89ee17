#pragma once

#include "db/server_watch.h"
#include "drain/pacing/pace.h"
#include "drain/status.h"

namespace weeklyd::drain {

/// One queue of one pipeline, the servers around it, and where to report. All that it refers to
/// outlives its users.
struct Assignment {
  const config::Pipeline& pipeline;
  const config::Queue& queue;
  const db::ServerWatch& queue_server;
  const db::ServerWatch& destination_server;
  std::vector<const db::ServerWatch*> replicas;
  Guarded<QueueStatus>& status;
  Guarded<RateCap>& rate_cap;
  /// When a queue of this daemon last took a step in a rewind.
  Guarded<std::optional<TimePoint>>& last_rewind;
  bool only_replay;  ///< Deliver nothing but what a replay asks for.
};

}  // namespace weeklyd::drain
