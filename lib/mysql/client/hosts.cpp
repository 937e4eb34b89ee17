#include "mysql/client/hosts.h"

#include "mysql/client/cluster.h"

#include <future>

namespace weeklyd::mysql {
namespace {

using deliver::Replication;

/// Needs REPLICATION CLIENT on MySQL, and SLAVE MONITOR on MariaDB.
Replication read_replication(Connection& connection) {
  constexpr unsigned long kNewWords = 80022;
  const Result status = connection
                            .run(connection.flavour() == Flavour::MariaDb ? "SHOW ALL SLAVES STATUS"
                                 : connection.version() >= kNewWords      ? "SHOW REPLICA STATUS"
                                                                          : "SHOW SLAVE STATUS")
                            .back();
  const auto column = [&](std::string_view part) {
    const auto found = std::ranges::find_if(
        status.names, [part](const std::string& name) { return name.contains(part); });
    return static_cast<std::size_t>(found - status.names.begin());
  };
  Replication replication{.configured = !status.rows.empty(), .lag = 0s};
  for (const Record& channel : status.rows) {
    const auto lag = parse_number<long>(channel.text(column("Seconds_Behind_")));
    if (!lag || channel.text(column("_IO_Running")) != "Yes") return {.configured = true};
    replication.lag = std::max(*replication.lag, std::chrono::seconds(*lag));
  }
  return replication;
}

Probe connect_and_probe(const config::Server& server, const config::Address& address,
                        HandshakeLimits& limits) {
  try {
    Connection connection(server, address, {.limit = limits.of(server, address)});
    return probe(connection, server);
  } catch (const Error& error) {
    return {.failure = error};
  }
}

std::unique_ptr<Connection> connect_to(const config::Server& server, const config::Address& address,
                                       HandshakeLimits& limits) {
  return open_session(server, address, {.limit = limits.of(server, address)});
}

}  // namespace

std::unique_ptr<Connection> open_session(const config::Server& server,
                                         const config::Address& address,
                                         Connection::Options options) {
  auto connection = std::make_unique<Connection>(server, address, std::move(options));
  Cluster(*connection).read_latest();
  return connection;
}

bool is_writable(Connection& connection) {
  const std::string read_only = connection.row("SELECT @@global.read_only").text();
  return (read_only == "0" || read_only == "OFF") && !connection.always_read_only();
}

Probe probe(Connection& connection, const config::Server& server) {
  const bool writable = is_writable(connection);
  return {.writable = writable,
          .place = connection.place(),
          .replication = server.replica ? read_replication(connection) : Replication(),
          .membership = writable && server.addresses.size() > 1
                            ? Cluster(connection).membership(server)
                            : std::nullopt,
          .at = Clock::now()};
}

std::vector<Probe> probe_hosts(const config::Server& server, HandshakeLimits& limits) {
  std::vector<std::future<Probe>> answers;
  for (const config::Address& address : server.addresses) {
    answers.push_back(std::async(connect_and_probe, server, address, std::ref(limits)));
  }
  std::vector<Probe> probes;
  probes.reserve(answers.size());
  const TimePoint asked_at = Clock::now();
  for (auto& answer : answers) probes.emplace_back(answer.get()).at = asked_at;
  return probes;
}

std::unique_ptr<Connection> connect(const config::Server& server, HandshakeLimits& limits) {
  return connect_to(
      server, server.addresses[choose_host(server, probe_hosts(server, limits)).index], limits);
}

std::unique_ptr<Connection> connect_to_read(const config::Server& server, HandshakeLimits& limits) {
  return server.addresses.size() > 1 ? connect(server, limits)
                                     : connect_to(server, server.addresses[0], limits);
}

}  // namespace weeklyd::mysql
