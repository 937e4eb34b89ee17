#include "mysql/client/hosts.h"

#include <fmt/core.h>

#include <future>

namespace weeklyd::mysql {
namespace {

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
  return std::make_unique<Connection>(server, address,
                                      Connection::Options{.limit = limits.of(server, address)});
}

}  // namespace

bool is_writable(Connection& connection) {
  const std::string read_only = connection.row("SELECT @@global.read_only").text();
  return (read_only == "0" || read_only == "OFF") && !connection.always_read_only();
}

Probe probe(Connection& connection, const config::Server& server) {
  return {.writable = is_writable(connection),
          .place = connection.place(),
          .replication = server.replica ? read_replication(connection) : Replication()};
}

Error read_only_error(const config::Server& server, const config::Address& address) {
  return {ErrorClass::ReadOnly,
          fmt::format("server {} ({}) is read-only", server.name, address.label()),
          {.server = server.name}};
}

const config::Address& choose_host(const config::Server& server, std::span<const Probe> probes) {
  const config::Address* chosen = nullptr;
  std::vector<std::string> reasons;
  const Error* failure = nullptr;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const config::Address& address = server.addresses[i];
    if (const auto& error = probes[i].failure) {
      if (failure == nullptr || failure->detail().empty()) failure = &*error;
      reasons.emplace_back(error->what());
    } else if (!probes[i].writable) {
      reasons.emplace_back(read_only_error(server, address).what());
    } else if (chosen == nullptr) {
      chosen = &address;
    } else {
      throw Error(ErrorClass::NeedsPerson,
                  fmt::format("server {} has several writable hosts, {} and {}; set read_only on "
                              "all but one",
                              server.name, chosen->label(), address.label()));
    }
  }
  if (chosen != nullptr) return *chosen;
  if (failure != nullptr) {
    throw Error(failure->kind(), join(reasons, "; "), failure->origin())
        .with_detail(failure->detail());
  }
  throw Error(ErrorClass::ReadOnly, join(reasons, "; "), {.server = server.name});
}

std::vector<Probe> probe_hosts(const config::Server& server, HandshakeLimits& limits) {
  std::vector<std::future<Probe>> answers;
  for (const config::Address& address : server.addresses) {
    answers.push_back(std::async(connect_and_probe, server, address, std::ref(limits)));
  }
  std::vector<Probe> probes;
  probes.reserve(answers.size());
  for (auto& answer : answers) probes.push_back(answer.get());
  return probes;
}

std::unique_ptr<Connection> connect(const config::Server& server, HandshakeLimits& limits) {
  return connect_to(server, choose_host(server, probe_hosts(server, limits)), limits);
}

std::unique_ptr<Connection> connect_to_read(const config::Server& server, HandshakeLimits& limits) {
  return server.addresses.size() > 1 ? connect(server, limits)
                                     : connect_to(server, server.addresses[0], limits);
}

}  // namespace weeklyd::mysql
