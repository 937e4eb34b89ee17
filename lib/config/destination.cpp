// A pipeline's `to`, and the keys that say how rows go into a table.

#include <fmt/core.h>

#include <algorithm>

#include "config/node.h"
#include "core/text.h"

namespace weeklyd::config {
namespace {

void read_renames(const Node& node, std::map<std::string, std::string>& renamed) {
  std::vector<std::string> seen;
  for (const Node& entry : node.entries()) {
    const auto is_it = [&](const std::string& name) { return same_name(name, entry.key()); };
    if (std::ranges::any_of(seen, is_it)) entry.fail("is repeated");
    std::erase_if(renamed, [&](const auto& names) { return is_it(names.first); });
    renamed[seen.emplace_back(entry.key())] = entry.text();
  }
}

/// Empty for `off`, if there is one to turn off.
std::optional<Expression> read_condition(const Node& node, bool inherited) {
  if (inherited && node.is("off")) return std::nullopt;
  Expression condition = node.expression();
  if (const auto part = condition.varying_part()) node.fail(must_not_vary(*part));
  return condition;
}

void read_set(const Node& node, ColumnRules& rules) {
  rules.set.clear();
  if (node.is("off")) return;
  for (const Node& entry : node.entries()) {
    if (rules.sets(entry.key())) entry.fail("is repeated");
    rules.set.push_back({entry.key(), entry.expression()});
  }
}

void read_retention(const Node& node, std::optional<Retention>& retention) {
  const auto keys = node.find("retention");
  if (keys) retention.reset();
  if (!keys || keys->is("off")) return;
  keys->allow_only({"column", "keep"});
  retention = {keys->get("column").text(), keys->get("keep").duration(1s, 36500 * 24h)};
}

/// A batch is evaluated before any of it is written, so such a subquery would miss its rows.
void require_no_own_table(const Node& entry, const Destination& to) {
  const auto set = entry.find("set");
  for (const Node& column : set && set->is_mapping() ? set->entries() : std::vector<Node>()) {
    const Expression value = column.expression();
    const std::vector<Token> tokens = tokenize(value.sql);
    const auto from = std::ranges::find_if(tokens, [](auto& token) { return token.is("SELECT"); });
    bool among_tables = false;
    for (auto token = from; token != tokens.end(); ++token) {
      among_tables = token->is("FROM") || (among_tables && !token->is("WHERE"));
      if (among_tables && to.find(token->name()) != nullptr) {
        column.fail(
            fmt::format("a subquery cannot read {}, which this pipeline writes: it would "
                        "miss the rows of its own batch; use a trigger",
                        token->name()));
      }
    }
  }
}

}  // namespace

void read_table_rules(const Node& node, ColumnRules& rules) {
  if (const auto columns = node.find("columns")) read_renames(*columns, rules.renamed);
  if (const auto name = node.find("version")) {
    rules.versioned = !name->is("off");
    rules.version = rules.versioned ? std::optional(name->text()) : std::nullopt;
  }
  if (const auto condition = node.find("delete_when"))
    rules.delete_when = read_condition(*condition, rules.delete_when.has_value());
  if (const auto condition = node.find("where")) rules.where = read_condition(*condition, true);
  if (const auto set = node.find("set")) read_set(*set, rules);
  if (const auto names = node.find("insert_only")) {
    for (const Node& item : names->items()) rules.insert_only.push_back(item.text());
  }
}

Destination read_destination(const Node& pipeline, const ColumnRules& rules, const Config& config) {
  Destination to;
  const std::vector<Node> entries = pipeline.get("to").items();
  for (const Node& entry : entries) {
    entry.allow_only({"server", "table", "where", "set", "insert_only", "columns", "version",
                      "delete_when", "retention"});
    const Node name = entry.get("server");
    const Server& server = named_server(name, config.servers);
    if (to.tables.empty()) to.server = server;
    if (server.name != to.server.name) {
      name.fail(fmt::format(
          "a row goes to all its tables in one transaction, so they must be on one server, and {} "
          "is on {}; give the other server a queue and a pipeline of its own",
          to.tables[0].name, to.server.name));
    }
    DestinationTable table{entry.get("table").text(), rules};
    if (std::ranges::any_of(to.names(), [&](auto& one) { return same_name(one, table.name); }))
      entry.fail(table.name +
                 " is repeated; name it once, with CASE in 'set' or with 'delete_when'");
    if (to.tables.size() == Destination::kMostTables)
      entry.fail(fmt::format("is over the limit of {} tables", Destination::kMostTables));
    read_table_rules(entry, table.columns);
    read_retention(pipeline, table.retention);
    read_retention(entry, table.retention);
    to.tables.push_back(std::move(table));
  }
  for (const Node& entry : entries) require_no_own_table(entry, to);
  if (const auto unmatched = pipeline.find("unmatched"))
    to.unmatched =
        unmatched->one_of({"dead", "drop"}) == "drop" ? Unmatched::Drop : Unmatched::Dead;
  return to;
}

}  // namespace weeklyd::config
