#include "db/server_watch.h"

#include "base/backoff.h"
#include "db/stopped.h"

namespace weeklyd::db {
namespace {

constexpr auto kProbeInterval = 500ms;

/// TCP retries a host that drops packets ever more rarely, so a long attempt would miss its
/// return. Only a host that accepted the connection and then was slow gets the whole time-out.
std::optional<std::chrono::seconds> connect_timeout(const Probe& last) {
  const unsigned code = last.failure ? last.failure->code() : 0;
  if (code == code::kConnectionLost || code == code::kTlsFailed) return std::nullopt;
  return 1s;
}

}  // namespace

ServerWatch::ServerWatch(config::Server server)
    : server_(std::move(server)),
      probes_(std::vector<std::optional<Probe>>(server_.addresses.size())) {
  for (std::size_t host = 0; host < server_.addresses.size(); ++host) {
    threads_.emplace_back([this, host](const std::stop_token& stop) { watch(host, stop); });
  }
}

std::optional<bool> ServerWatch::up() const {
  std::optional<bool> up = false;
  for (const std::optional<Probe>& probe : probes_.get()) {
    if (probe && !probe->failure) return true;
    if (!probe) up.reset();
  }
  return up;
}

const config::Address& ServerWatch::writable_host(const Connection::Pulse& pulse) const {
  for (;;) {
    std::vector<Probe> known;
    for (std::optional<Probe>& probe : probes_.get()) {
      if (probe) known.push_back(std::move(*probe));
    }
    if (known.size() == server_.addresses.size()) return choose_host(server_, known);
    pulse();
    std::this_thread::sleep_for(2ms);
  }
}

const config::Address& ServerWatch::readable_host(const Connection::Pulse& pulse) const {
  return server_.addresses.size() == 1 ? server_.addresses[0] : writable_host(pulse);
}

void ServerWatch::watch(std::size_t host, const std::stop_token& stop) {
  std::optional<Connection> connection;
  Backoff backoff(50ms, kProbeInterval);
  Probe probe;
  do {
    try {
      if (!connection) {
        connection.emplace(server_, server_.addresses[host],
                           Connection::Options{until(stop), connect_timeout(probe)});
      }
      probe = db::probe(*connection, server_);
      backoff.reset();
    } catch (const Error& error) {
      probe = {.failure = error};
      connection.reset();
    } catch (const Stopped&) {
      return;
    }
    probes_.with([&](auto& probes) { probes[host] = probe; });
  } while (sleep_for(probe.failure ? backoff.next() : kProbeInterval, stop));
}

}  // namespace weeklyd::db
