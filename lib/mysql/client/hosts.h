#pragma once

#include <memory>

#include "deliver/interfaces/hosts.h"
#include "mysql/client/connection.h"

/// Which of a server's hosts to use.
namespace weeklyd::mysql {

using deliver::Host;
using deliver::Probe;

Probe probe(Connection& connection, const config::Server& server);

/// Asks the host of `connection` whether it takes writes. A privileged user could write through
/// read_only, and would split a replica from its primary, so the answer ignores privileges.
bool is_writable(Connection& connection);

/// Probes all the server's hosts at once.
std::vector<Probe> probe_hosts(const config::Server& server, HandshakeLimits& limits);

/// A connection to the one writable host, for commands that run once.
std::unique_ptr<Connection> connect(const config::Server& server, HandshakeLimits& limits);

/// The same, but a server with a single host may be read-only.
std::unique_ptr<Connection> connect_to_read(const config::Server& server, HandshakeLimits& limits);

}  // namespace weeklyd::mysql
