#pragma once

#include "mysql/client/connection.h"

namespace weeklyd::mysql {

/// What a server says of its own replication.
struct Replication {
  bool configured = false;
  /// Of its slowest channel. Empty if one has stopped, or has lost its source.
  std::optional<std::chrono::seconds> lag{};
};

/// Needs REPLICATION CLIENT on MySQL, and SLAVE MONITOR on MariaDB.
Replication read_replication(Connection& connection);

}  // namespace weeklyd::mysql
