#include "tools/reconcile/nodes.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/units.h"
#include "mysql/client/sql.h"
#include "mysql/destination/retention.h"
#include "mysql/queue/queue.h"

namespace weeklyd::reconcile {
namespace {

/// A node's columns are named as the queue's are, unless `reconcile.columns` says otherwise.
config::ColumnRules rules_for(const config::Pipeline& pipeline, const mysql::Table& node) {
  const config::ColumnRules& queue = pipeline.columns;
  config::ColumnRules rules{.renamed = pipeline.reconcile->columns, .ignored = queue.ignored};
  const std::string version = queue.version.value_or("version");
  const std::string version_there = queue.new_name(version).value_or(version);
  for (const Column& column : node.columns) {
    if (const auto name = queue.new_name(column.name); name && !rules.new_name(column.name))
      rules.renamed[column.name] = *name;
    if (same_name(rules.new_name(column.name).value_or(column.name), version_there))
      rules.version = column.name;
  }
  return rules;
}

}  // namespace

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

NodeReader::NodeReader(mysql::Connection& connection, const config::Pipeline& pipeline,
                       const config::DiaryNode& node, const mysql::Table& destination,
                       Duration since)
    : connection_(connection) {
  const config::Reconcile& settings = pipeline.reconcile.value();
  const mysql::Table table = mysql::describe(connection, settings.table);
  table_ = mysql::quote_name(table.name);
  member_ = mysql::quote_name(mysql::named_column(table, settings.member, "member").name);
  time_ = mysql::time_column(table, settings.time, "time");
  indexed_ = std::ranges::any_of(table.indexes, [this](const mysql::Index& index) {
    return index.columns.front() == time_.name;
  });
  rules_ = rules_for(pipeline, table);
  source_.equal = mysql::compare_on(connection);
  source_.label = fmt::format("{}/{}", node.server.name, table.name);
  std::ranges::copy_if(
      table.columns, std::back_inserter(source_.columns), [&](const Column& column) {
        return rules_.new_name(column.name) || find_column(destination.columns, column.name);
      });
  map_to(destination);
  require_all_filled(destination, settings);
  const std::string start = connection.row("SELECT " + mysql::time_ago(time_.type, since)).text();
  rest_ = mysql::quote_name(time_.name) + " >= ";
  mysql::append_typed(rest_, start, time_.type);
}

void NodeReader::map_to(const mysql::Table& destination) {
  const mysql::Mapping mapping = mysql::map_columns(source_, destination, rules_);
  if (!mapping.findings.empty()) throw needs_person(mapping.findings.front().problem);
  if (!mapping.copies.back().version) {
    throw needs_person(fmt::format(
        "reconcile needs a version column in both {} and {}, to tell which row is newer",
        source_.label, destination.name));
  }
  if (std::ranges::count(mapping.copies, true, &mysql::Copy::key) != 1) {
    throw needs_person(
        fmt::format("reconcile needs {} to have a key of one column", destination.name));
  }
  key_ = *std::ranges::find(mapping.copies, true, &mysql::Copy::key);
  version_ = mapping.copies.back();
  projection_.emplace(source_.columns, mapping.instants());
  source_.columns = *projection_->columns();
}

/// A column left at its default, under the row's present version, could never be repaired.
void NodeReader::require_all_filled(const mysql::Table& destination,
                                    const config::Reconcile& settings) const {
  for (const Column& wanted : destination.columns) {
    const auto is_wanted = [&](const std::string& name) { return same_name(name, wanted.name); };
    const bool filled = std::ranges::any_of(source_.columns, [&](const Column& column) {
      return is_wanted(rules_.new_name(column.name).value_or(column.name));
    });
    if (filled || wanted.auto_increment() || wanted.generated() ||
        std::ranges::any_of(settings.unfilled, is_wanted))
      continue;
    throw needs_person(fmt::format(
        "{} has nothing for column {} of {}; under 'reconcile', name its source in 'columns', or "
        "list it in 'unfilled'",
        source_.label, wanted.name, destination.name));
  }
}

std::uint64_t NodeReader::count() {
  return connection_.row(fmt::format("SELECT COUNT(*) FROM {} WHERE {}", table_, rest_)).number();
}

std::optional<Chunk> NodeReader::next() {
  Chunk chunk{RowBuffer(projection_->columns()), {}};
  const std::string time = mysql::quote_name(time_.name);
  const std::string key = mysql::quote_name(key_.from.name);
  constexpr std::size_t kBudget = 4 * kMiB;
  std::string last_time;
  connection_.run(
      fmt::format("SELECT {0}, {1}, {2} FROM {3} WHERE {4} ORDER BY {1}, {5} LIMIT {6}", member_,
                  time, projection_->select_list(), table_, rest_, key, chunk_rows_),
      [&](std::span<const Value> values) {
        if (Rows(chunk.rows).bytes() > kBudget) return;  // It is read again.
        chunk.members.emplace_back(values[0].value_or(""));
        last_time = values[1].value_or("");
        chunk.rows.append(values.subspan(2));
      });
  const std::size_t rows = chunk.rows.size();
  if (rows == 0) return std::nullopt;
  chunk_rows_ = std::clamp<std::size_t>(
      std::min(4 * chunk_rows_, rows * kBudget / Rows(chunk.rows).bytes()), 1, 5000);

  std::string at;
  mysql::append_typed(at, last_time, time_.type);
  rest_ = fmt::format("({0} > {1} OR {0} = {1} AND {2} > ", time, at, key);
  mysql::append_typed(rest_, chunk.rows.value(rows - 1, key_.index).value_or(""), key_.from.type);
  rest_ += ')';
  return chunk;
}

}  // namespace weeklyd::reconcile
