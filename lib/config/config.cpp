#include "config/config.h"

#include <algorithm>
#include <ranges>

#include "core/text.h"

namespace weeklyd::config {

std::string Address::label() const {
  if (!socket.empty()) return socket;
  const bool ipv6 = host.contains(':');
  return (ipv6 ? '[' + host + ']' : host) + ':' + std::to_string(port);
}

std::string Table::location() const {
  std::string where;
  for (const Address& address : server.addresses) where += address.label() + ' ';
  return where + server.database + '.' + name;
}

bool Pipeline::drains_with(const std::string& server) const {
  return to.server.name == server || std::ranges::contains(replicas, server, &Server::name) ||
         std::ranges::any_of(from,
                             [&](const Queue& queue) { return queue.table.server.name == server; });
}

bool Pipeline::reconciles_with(const std::string& server) const {
  return std::ranges::any_of(reconcile, [&](const Reconcile& source) {
    return to.server.name == server || std::ranges::contains(replicas, server, &Server::name) ||
           (source.may_need_pause && drains_with(server)) ||
           (source.manager && source.manager->table.server.name == server) ||
           std::ranges::any_of(source.nodes,
                               [&](const DiaryNode& node) { return node.server.name == server; });
  });
}

const DestinationTable* Destination::find(std::string_view name) const {
  const auto found = std::ranges::find(tables, name, &DestinationTable::name);
  return found == tables.end() ? nullptr : &*found;
}

std::vector<std::string> Destination::names() const {
  return tables | std::views::transform(&DestinationTable::name) | std::ranges::to<std::vector>();
}

bool ColumnRules::sets(std::string_view column) const {
  return std::ranges::any_of(
      set, [column](const SetColumn& one) { return same_name(one.name, column); });
}

std::vector<const Expression*> ColumnRules::expressions() const {
  std::vector<const Expression*> all;
  if (where) all.push_back(&*where);
  if (delete_when) all.push_back(&*delete_when);
  for (const SetColumn& column : set) all.push_back(&column.value);
  return all;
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
