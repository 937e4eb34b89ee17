#pragma once

#include <thread>

#include "base/guarded.h"
#include "db/hosts.h"

namespace weeklyd::db {

/// Keeps asking each host of a server, on a thread per host, whether it is up and writable. So a
/// silent host delays nobody, and a second primary is noticed while the first is in use.
/// Thread-safe. Destruction waits for a connection attempt in progress.
class ServerWatch {
 public:
  explicit ServerWatch(config::Server server);

  [[nodiscard]] const config::Server& server() const { return server_; }

  /// Whether any host lets us in; empty until that is known. Never waits.
  [[nodiscard]] std::optional<bool> up() const;

  /// The latest from each host; empty for one that has yet to answer. Never waits.
  [[nodiscard]] std::vector<std::optional<Probe>> probes() const { return probes_.get(); }

  /// As choose_host(). Waits only for the first answers, about a second at most, calling `pulse`.
  [[nodiscard]] const config::Address& writable_host(const Connection::Pulse& pulse) const;

  /// The same, but a server with a single host may be read-only.
  [[nodiscard]] const config::Address& readable_host(const Connection::Pulse& pulse) const;

 private:
  void watch(std::size_t host, const std::stop_token& stop);

  const config::Server server_;
  Guarded<std::vector<std::optional<Probe>>> probes_;
  std::vector<std::jthread> threads_;
};

}  // namespace weeklyd::db
