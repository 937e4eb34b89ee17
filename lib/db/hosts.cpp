#include "db/hosts.h"

#include <fmt/core.h>

#include <future>

namespace weeklyd::db {
namespace {

Probe connect_and_probe(const config::Server& server, const config::Address& address) {
  try {
    Connection connection(server, address, {});
    return probe(connection, server);
  } catch (const Error& error) {
    return {.failure = error};
  }
}

}  // namespace

bool is_writable(Connection& connection) {
  const std::string read_only = connection.row("SELECT @@global.read_only").text();
  return read_only == "0" || read_only == "OFF";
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
      failure = &*error;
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
  if (failure != nullptr) throw Error(failure->kind(), join(reasons, "; "), failure->origin());
  throw Error(ErrorClass::ReadOnly, join(reasons, "; "), {.server = server.name});
}

std::vector<Probe> probe_hosts(const config::Server& server) {
  std::vector<std::future<Probe>> answers;
  for (const config::Address& address : server.addresses) {
    answers.push_back(std::async(std::launch::async, connect_and_probe, server, address));
  }
  std::vector<Probe> probes;
  probes.reserve(answers.size());
  for (auto& answer : answers) probes.push_back(answer.get());
  return probes;
}

std::unique_ptr<Connection> connect(const config::Server& server) {
  return std::make_unique<Connection>(server, choose_host(server, probe_hosts(server)),
                                      Connection::Options());
}

std::unique_ptr<Connection> connect_to_read(const config::Server& server) {
  if (server.addresses.size() > 1) return connect(server);
  return std::make_unique<Connection>(server, server.addresses[0], Connection::Options());
}

}  // namespace weeklyd::db
