#pragma once

#include <memory>

#include "mysql/client/connection.h"
#include "tools/check/check.h"

namespace weeklyd::check {

/// Reports on each host of `server` and on its settings. Returns a connection to the host that the
/// daemon would use, or null if there is none.
std::unique_ptr<mysql::Connection> check_server(const config::Server& server,
                                                const config::Config& config,
                                                mysql::HandshakeLimits& limits, Section& section);

/// A global variable's value; empty if the server has no such variable.
std::optional<std::string> setting(mysql::Connection& connection, std::string_view name);

}  // namespace weeklyd::check
