#include "mysql/client/hosts.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/env.h"
#include "core/system.h"
#include "core/units.h"
#include "mysql/client/connection.h"

namespace weeklyd::mysql {
namespace {

constexpr auto kProbeInterval = 500ms;

/// TCP retries a host that drops packets ever more rarely, so a long attempt would miss its return.
constexpr auto kAcceptTimeout = 1s;

Error silence(const config::Server& server, const config::Address& address, Duration length) {
  return {ErrorClass::Connection,
          fmt::format("server {} ({}): no answer for {} (error {})", server.name, address.label(),
                      format_duration(length), code::kConnectionLost),
          {.server = server.name, .code = code::kConnectionLost, .timed_out = true}};
}

/// A server writes each refused login to its log.
bool refuses_login(const Probe& probe) {
  return probe.failure && probe.failure->kind() == ErrorClass::NeedsPerson;
}

}  // namespace

ServerWatch::ServerWatch(config::Server server, HandshakeLimits& limits)
    : server_(std::move(server)),
      probes_(std::vector<std::optional<Probe>>(server_.addresses.size())),
      threads_(server_.addresses.size()) {
  for (const config::Address& address : server_.addresses)
    limits_.push_back(limits.of(server_, address));
  start();
}

void ServerWatch::start() {
  for (std::size_t host = 0; host < threads_.size(); ++host) {
    if (const auto problem = start_thread(
            threads_[host], [this, host](const std::stop_token& stop) { watch(host, stop); })) {
      publish(host, {.failure = lacks_thread(*problem)});
    }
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

std::vector<Probe> ServerWatch::await_probes(const Connection::OnWait& on_wait) const {
  for (;;) {
    std::vector<Probe> known;
    for (std::optional<Probe>& probe : probes_.get()) {
      if (probe) known.push_back(std::move(*probe));
    }
    if (known.size() == server_.addresses.size()) return known;
    on_wait();
    std::this_thread::sleep_for(2ms);
  }
}

Host ServerWatch::writable_host(const Connection::OnWait& on_wait) const {
  std::vector<Probe> probes = await_probes(on_wait);
  for (const TimePoint end = Clock::now() + deliver::kViewsSettle + 2 * kProbeInterval;
       views_differ(probes) && Clock::now() < end; probes = await_probes(on_wait)) {
    on_wait();
    std::this_thread::sleep_for(10ms);
  }
  if (std::ranges::none_of(probes, &Probe::writable)) missed_at_ = Clock::now();
  return choose_host(server_, probes);
}

Host ServerWatch::readable_host(const Connection::OnWait& on_wait) const {
  if (server_.addresses.size() > 1) return writable_host(on_wait);
  Probe probe = await_probes(on_wait).front();
  if (probe.failure) throw *probe.failure;
  return {0, std::move(probe.place)};
}

void ServerWatch::watch(std::size_t host, const std::stop_token& stop) {
  const config::Address& address = server_.addresses[host];
  std::optional<Connection> connection;
  TimePoint connected_at;
  Probe probe;
  // A handshake is not given up at the time-out, but the host counts as down from then on. At the
  // start that is sooner, since the other hosts cannot be used until each has been heard of.
  Duration patience = std::min<Duration>(server_.timeout, 3s);
  const auto on_wait = [&, check_stop = until(stop)] {
    check_stop();
    if (connection || Clock::now() - connected_at <= patience) return;
    if (limits_[host]->allowed_at() > connected_at) throw silence(server_, address, patience);
    publish(host, {.failure = silence(server_, address, patience)});
  };
  Backoff backoff(50ms, kProbeInterval);
  Backoff login_backoff(50ms, 5s);
  do {
    // The name or address may by now lead to another machine than this session does.
    const bool passed_over = !probe.writable && missed_at_.load() > connected_at;
    if (passed_over || limits_[host]->failing()) connection.reset();
    try {
      if (!connection) {
        connected_at = Clock::now();
        connection.emplace(server_, address,
                           Connection::Options{on_wait, kAcceptTimeout, limits_[host], true});
      }
      probe = mysql::probe(*connection, server_);
      backoff.reset();
      login_backoff.reset();
    } catch (const Error& error) {
      probe = {.failure = error};
      connection.reset();
    } catch (const Stopped&) {
      return;
    }
    patience = server_.timeout;
    publish(host, probe);
  } while (sleep_for(refuses_login(probe) ? login_backoff.next()
                     : probe.failure      ? backoff.next()
                                          : kProbeInterval,
                     stop));
}

void ServerWatch::publish(std::size_t host, Probe probe) {
  probe.at = Clock::now();
  probes_.with([&](auto& probes) { probes[host] = std::move(probe); });
}

}  // namespace weeklyd::mysql
