#include "config/config.h"

#include <algorithm>

#include "core/text.h"

namespace weeklyd::config {

std::string Address::label() const {
  if (!socket.empty()) return socket;
  const bool ipv6 = host.find(':') != std::string::npos;
  return (ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

std::string Table::location() const {
  std::string where;
  for (const Address& address : server.addresses) where += address.label() + ' ';
  return where + server.database + '.' + name;
}

bool Pipeline::drains_with(const std::string& server) const {
  return to.server.name == server || std::ranges::count(replicas, server, &Server::name) > 0 ||
         std::ranges::any_of(from,
                             [&](const Queue& queue) { return queue.table.server.name == server; });
}

bool Pipeline::reconciles_with(const std::string& server) const {
  return reconcile &&
         (to.server.name == server || std::ranges::count(replicas, server, &Server::name) > 0 ||
          reconcile->manager.server.name == server ||
          std::ranges::any_of(reconcile->nodes,
                              [&](const DiaryNode& node) { return node.server.name == server; }));
}

bool ColumnRules::ignores(std::string_view column) const {
  return std::ranges::any_of(ignored,
                             [column](const std::string& name) { return same_name(name, column); });
}

std::optional<std::string> ColumnRules::new_name(std::string_view column) const {
  for (const auto& [from, to] : renamed) {
    if (same_name(from, column)) return to;
  }
  return std::nullopt;
}

}  // namespace weeklyd::config
