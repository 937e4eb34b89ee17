#pragma once

#include <memory>

#include "check/check.h"
#include "db/connection.h"

namespace weeklyd::check {

/// Reports on each host of `server` and on its settings. Returns a connection to the host that the
/// daemon would use, or null if there is none.
std::unique_ptr<db::Connection> check_server(const config::Server& server,
                                             const config::Config& config,
                                             db::HandshakeLimits& limits, Section& section);

/// A global variable's value; empty if the server has no such variable.
std::optional<std::string> setting(db::Connection& connection, std::string_view name);

}  // namespace weeklyd::check
