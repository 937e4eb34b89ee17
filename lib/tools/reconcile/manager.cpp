#include "tools/reconcile/manager.h"

#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/sql.h"
#include "mysql/destination/retention.h"

namespace weeklyd::reconcile {

Manager::Manager(mysql::Connection& connection, const config::Reconcile& settings)
    : connection_(connection), settings_(settings) {
  const mysql::Table table = mysql::describe(connection, settings.manager.name);
  table_ = mysql::quote_name(table.name);
  member_ = mysql::named_column(table, settings.manager_member, "manager.member");
  node_ = mysql::quote_name(mysql::named_column(table, settings.manager_node, "manager.node").name);
}

std::vector<std::string> Manager::unknown_nodes() {
  std::vector<std::string> unknown;
  // As bytes, for that is how answer() compares them.
  for (const mysql::Record& row : connection_.rows(fmt::format(
           "SELECT DISTINCT CAST({0} AS BINARY) FROM {1} WHERE {0} IS NOT NULL LIMIT 1000", node_,
           table_))) {
    if (std::ranges::count(settings_.nodes, row.text(), &config::DiaryNode::name) == 0)
      unknown.push_back(row.text());
  }
  return unknown;
}

void Manager::ask(const std::vector<std::string>& members, const std::string& node) {
  std::string sql = fmt::format("SELECT {0}, {1} FROM {2} WHERE {0} IN (",
                                mysql::quote_name(member_.name), node_, table_);
  for (const std::string& member : members) {
    mysql::append_typed(sql, member, member_.type);
    sql += ',';
  }
  sql.back() = ')';
  asked_for_ = node;
  connection_.send(sql);
}

std::unordered_map<std::string, bool> Manager::answer() {
  std::unordered_map<std::string, bool> members;
  connection_.receive([&](std::span<const Value> values) {
    members[std::string(values[0].value_or(""))] |= values[1] == asked_for_;
  });
  return members;
}

}  // namespace weeklyd::reconcile
