#pragma once

#include "deliver/status.h"

namespace weeklyd::service {

struct ServerStatus {
  std::string name;
  std::optional<bool> up;
};

/// What the daemon publishes about itself.
struct Snapshot {
  std::vector<deliver::QueueStatus> queues{};
  std::vector<ServerStatus> servers{};
  std::string reload_error{};  ///< Why the file on disk is not the one in force.
};

}  // namespace weeklyd::service
