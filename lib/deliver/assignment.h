#pragma once

#include "deliver/pacing/pace.h"
#include "deliver/status.h"
#include "mysql/client/server_watch.h"

namespace weeklyd::deliver {

/// One queue of one pipeline, the servers around it, and where to report. All that it refers to
/// outlives its users.
struct Assignment {
  const config::Pipeline& pipeline;
  const config::Queue& queue;
  const mysql::ServerWatch& queue_server;
  const mysql::ServerWatch& destination_server;
  std::vector<const mysql::ServerWatch*> replicas;
  Guarded<QueueStatus>& status;
  Guarded<RateCap>& rate_cap;
  /// When a queue of this daemon last took a step in a rewind.
  Guarded<std::optional<TimePoint>>& last_rewind;
  bool only_replay;  ///< Deliver nothing but what a replay asks for.
};

}  // namespace weeklyd::deliver
