#pragma once

#include "db/server_watch.h"

namespace weeklyd::drain {

/// One queue of one pipeline, and the servers at its two ends. All of it outlives its users.
struct Assignment {
  const config::Pipeline& pipeline;
  const config::Queue& queue;
  const db::ServerWatch& queue_server;
  const db::ServerWatch& destination_server;
};

}  // namespace weeklyd::drain
