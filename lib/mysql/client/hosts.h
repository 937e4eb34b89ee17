#pragma once

#include <memory>

#include "mysql/client/replication.h"

/// Which of a server's hosts to use.
namespace weeklyd::mysql {

/// What one host said when it was last asked.
struct Probe {
  std::optional<Error> failure{};
  bool writable = false;
  std::string place{};
  Replication replication{};  ///< Asked only of a server that is configured as a replica.
  TimePoint at = Clock::now();
};

Probe probe(Connection& connection, const config::Server& server);

/// Asks the host of `connection` whether it takes writes. A privileged user could write through
/// read_only, and would split a replica from its primary, so the answer ignores privileges.
bool is_writable(Connection& connection);

Error read_only_error(const config::Server& server, const config::Address& address);

/// The one writable host, given a probe per address. Throws if there is none, or several: to pick
/// one would scatter rows over two primaries.
const config::Address& choose_host(const config::Server& server, std::span<const Probe> probes);

/// Probes all the server's hosts at once.
std::vector<Probe> probe_hosts(const config::Server& server, HandshakeLimits& limits);

/// A connection to the one writable host, for commands that run once.
std::unique_ptr<Connection> connect(const config::Server& server, HandshakeLimits& limits);

/// The same, but a server with a single host may be read-only.
std::unique_ptr<Connection> connect_to_read(const config::Server& server, HandshakeLimits& limits);

}  // namespace weeklyd::mysql
