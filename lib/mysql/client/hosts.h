#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "core/threads.h"
#include "deliver/interfaces/hosts.h"
#include "mysql/client/connection.h"

/// Which of a server's hosts to use.
namespace weeklyd::mysql {

using deliver::Host;
using deliver::Probe;

/// A connection whose reads are not stale, even on a node of a cluster.
std::unique_ptr<Connection> open_session(const config::Server& server,
                                         const config::Address& address,
                                         Connection::Options options);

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

/// Keeps asking each host of a server, on a thread per host, whether it is up and writable. So a
/// silent host delays nobody, a second primary is noticed while the first is in use, and only one
/// connection tries a host that is failing. Thread-safe, but for start().
class ServerWatch {
 public:
  /// Calls start().
  ServerWatch(config::Server server, HandshakeLimits& limits);

  /// Starts the threads that do not run yet. A host that gets none counts as failing.
  void start();

  [[nodiscard]] const config::Server& server() const { return server_; }

  /// Whether any host lets us in; empty until that is known. Never waits.
  [[nodiscard]] std::optional<bool> up() const;

  /// The latest from each host; empty for one that has yet to answer. Never waits.
  [[nodiscard]] std::vector<std::optional<Probe>> probes() const { return probes_.get(); }

  /// As choose_host(). Waits only for the first answers, and for a cluster's nodes to agree, a few
  /// seconds at most, calling `on_wait`.
  [[nodiscard]] Host writable_host(const Connection::OnWait& on_wait) const;

  /// The same, but a server with a single host may be read-only.
  [[nodiscard]] Host readable_host(const Connection::OnWait& on_wait) const;

  [[nodiscard]] Connection::Options options(const Host& host, Connection::OnWait on_wait) const {
    return {.on_wait = std::move(on_wait), .limit = limits_.at(host.index)};
  }
  [[nodiscard]] std::unique_ptr<Connection> connect(const Host& host,
                                                    Connection::OnWait on_wait) const {
    return open_session(server_, server_.addresses.at(host.index),
                        options(host, std::move(on_wait)));
  }

 private:
  [[nodiscard]] std::vector<Probe> await_probes(const Connection::OnWait& on_wait) const;
  void watch(std::size_t host, const std::stop_token& stop);
  void publish(std::size_t host, Probe probe);

  const config::Server server_;
  std::vector<std::shared_ptr<HandshakeLimit>> limits_;
  Guarded<std::vector<std::optional<Probe>>> probes_;
  /// When somebody last needed a writable host, and there was none.
  mutable std::atomic<TimePoint> missed_at_{};
  std::vector<std::jthread> threads_;
};

}  // namespace weeklyd::mysql
