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
config::DestinationTable entry_for(const config::Pipeline& pipeline,
                                   const config::Reconcile& settings, const mysql::Table& node) {
  const config::ColumnRules& queue = settings.into.columns;
  config::DestinationTable entry = settings.into;
  config::ColumnRules& rules = entry.columns;
  rules.renamed = settings.columns;
  rules.enqueued_at.reset();
  const std::string version_there = deliver::target_of(queue.version.value_or("version"), queue);
  rules.version = rules.sets(version_there) ? std::optional(version_there) : std::nullopt;
  for (const Column& column : node.columns) {
    if (const auto name = queue.new_name(column.name); name && !rules.new_name(column.name))
      rules.renamed[column.name] = *name;
    if (!rules.sets(version_there) &&
        same_name(deliver::target_of(column.name, rules), version_there))
      rules.version = column.name;
  }
  // A table with nothing to mark a deletion by has only rows that exist.
  const bool inherited = rules.delete_when == pipeline.to.find(entry.name)->columns.delete_when;
  if (rules.delete_when && inherited &&
      std::ranges::none_of(node.columns, [&](const Column& column) {
        return rules.delete_when->mentions(column.name);
      }))
    rules.delete_when.reset();
  return entry;
}

/// An ENUM or SET is sorted by its number, but compared with a text as a text.
std::string as_sorted(const Column& column) {
  const std::string name = mysql::quote_name(column.name);
  return column.type.members.empty() ? mysql::exactly(name, column.type) : name + " + 0";
}

/// The condition for the rows that follow `values` in the order of `columns`.
std::string after_sql(std::span<const Column> columns, std::span<const std::string> values) {
  std::string value;
  mysql::append_typed(value, values[0],
                      columns[0].type.members.empty() ? columns[0].type : Type::parse("int", ""));
  const std::string name = mysql::quote_name(columns[0].name);
  if (columns.size() == 1) return fmt::format("{} > {}", name, value);
  return fmt::format("({0} > {1} OR {0} = {1} AND {2})", name, value,
                     after_sql(columns.subspan(1), values.subspan(1)));
}

}  // namespace

Manager::Manager(mysql::Connection& connection, const config::Reconcile& settings)
    : connection_(connection), settings_(settings) {
  const mysql::Table table = mysql::describe(connection, settings.manager->table.name);
  table_ = mysql::quote_name(table.name);
  member_ = mysql::named_column(table, settings.manager->member, "manager.member");
  node_ =
      mysql::quote_name(mysql::named_column(table, settings.manager->node, "manager.node").name);
}

std::vector<std::string> Manager::unknown_nodes() {
  std::vector<std::string> unknown;
  // As bytes, for that is how answer() compares them.
  for (const mysql::Record& row : connection_.rows(fmt::format(
           "SELECT DISTINCT CAST({0} AS BINARY) FROM {1} WHERE {0} IS NOT NULL LIMIT 1000", node_,
           table_))) {
    if (!std::ranges::contains(settings_.nodes, row.text(), &config::DiaryNode::name))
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

NodeReader::NodeReader(mysql::Connection& connection, mysql::Connection& destination,
                       const config::Pipeline& pipeline, const config::Reconcile& settings,
                       const config::DiaryNode& node, std::optional<Duration> since)
    : connection_(connection),
      source_{.label = fmt::format("{}/{}", node.server.name, settings.table),
              .equal = mysql::compare_on(connection)} {
  const mysql::Table table = mysql::describe(connection, settings.table);
  table_ = mysql::quote_name(table.name);
  if (settings.manager)
    member_ = mysql::quote_name(mysql::named_column(table, settings.member, "member").name);
  to_ = pipeline.to.only(entry_for(pipeline, settings, table));
  lay_out(destination, table);
  if (!mapping().copies.back().version && !settings.may_need_pause) {
    throw needs_person(fmt::format(
        "reconcile needs a version column in both {} and {}, to tell which row is newer; with "
        "'version: off' it runs while the pipeline is paused",
        source_.label, settings.into.name));
  }
  require_all_filled(settings);
  if (settings.time) {
    const Column& time = mysql::time_column(table, *settings.time, "time");
    indexed_ = std::ranges::any_of(table.indexes, [&](const mysql::Index& index) {
      return index.columns.front() == time.name;
    });
    if (since) {
      order_.push_back(time);
      rest_ = mysql::quote_name(time.name) + " >= ";
      mysql::append_typed(
          rest_, connection.row("SELECT " + mysql::time_ago(time.type, *since)).text(), time.type);
    }
  }
  order_by_key(table);
}

void NodeReader::lay_out(mysql::Connection& destination, const mysql::Table& node) {
  const config::ColumnRules& rules = to_.tables[0].columns;
  const mysql::Table table = mysql::describe(destination, to_.tables[0].name);
  std::ranges::copy_if(
      node.columns, std::back_inserter(source_.columns), [&](const Column& column) {
        return rules.new_name(column.name) || find_column(table.columns, column.name) ||
               std::ranges::any_of(rules.expressions(), [&](const auto* expression) {
                 return expression->mentions(column.name);
               });
      });
  if (const auto& findings = layout_.emplace(destination, source_, to_).mappings()[0].findings;
      !findings.empty()) {
    throw needs_person(findings[0].problem + (rules.expressions().empty()
                                                  ? ""
                                                  : "; 'reconcile' can have a 'set', 'where' or "
                                                    "'delete_when' of its own, or turn one 'off'"));
  }
  projection_.emplace(source_.columns, layout_->instants(), connection_.is_mysql_5_1());
  source_.columns = *projection_->columns();
  layout_.emplace(destination, source_, to_).require_sound();
}

/// A column left at its default, under the row's present version, could never be repaired.
void NodeReader::require_all_filled(const config::Reconcile& settings) const {
  for (const Column& wanted : layout_->tables()[0].columns) {
    const auto is_wanted = [&](const std::string& name) { return same_name(name, wanted.name); };
    const bool filled = to_.tables[0].columns.sets(wanted.name) ||
                        std::ranges::any_of(source_.columns, [&](const Column& column) {
                          return is_wanted(deliver::target_of(column.name, to_.tables[0].columns));
                        });
    if (filled || wanted.auto_increment() || wanted.generated() ||
        std::ranges::any_of(settings.unfilled, is_wanted))
      continue;
    throw needs_person(
        fmt::format("{} has nothing for column {} of {}; under 'reconcile', name its source in "
                    "'columns' or 'set', or "
                    "list it in 'unfilled'",
                    source_.label, wanted.name, settings.into.name));
  }
}

void NodeReader::order_by_key(const mysql::Table& node) {
  const auto column = [&](const std::string& name) {
    return node.columns[find_column(node.columns, name).value()];
  };
  const auto key = std::ranges::find_if(node.indexes, [&](const mysql::Index& index) {
    return index.unique && std::ranges::none_of(index.columns, [&](const std::string& name) {
             return name.empty() || column(name).nullable;
           });
  });
  if (key != node.indexes.end()) {
    std::ranges::transform(key->columns, std::back_inserter(order_), column);
    return;
  }
  // A view, say. Two rows with one key in the destination would be one row there anyway.
  for (const mysql::Copy& copy : mapping().copies) {
    if (!copy.key) continue;
    if (copy.computed)
      throw needs_person(source_.label + " needs a primary key to be read in chunks");
    order_.push_back(column(copy.from.name));
  }
}

std::uint64_t NodeReader::count() {
  return connection_.row(fmt::format("SELECT COUNT(*) FROM {} WHERE {}", table_, rest_)).number();
}

std::optional<Chunk> NodeReader::next() {
  Chunk chunk{RowBuffer(projection_->columns()), {}};
  std::vector<std::string> names;
  std::vector<std::string> sorted;
  for (const Column& column : order_) {
    names.push_back(table_ + '.' + mysql::quote_name(column.name));
    sorted.push_back(as_sorted(column));
  }
  std::vector<std::string> last(order_.size());
  constexpr std::size_t kBudget = 4 * kMiB;
  connection_.run(fmt::format("SELECT {}, {}, {} FROM {} WHERE {} ORDER BY {} LIMIT {}", member_,
                              join(sorted, ", "), projection_->select_list(), table_, rest_,
                              join(names, ", "), chunk_rows_),
                  [&](std::span<const Value> values) {
                    if (Rows(chunk.rows).bytes() > kBudget) return;  // It is read again.
                    chunk.members.emplace_back(values[0].value_or(""));
                    for (std::size_t i = 0; i < last.size(); ++i)
                      last[i] = values[1 + i].value_or("");
                    projection_->append_row(chunk.rows, values.subspan(1 + last.size()));
                  });
  const std::size_t rows = chunk.rows.size();
  if (rows == 0) return std::nullopt;
  chunk_rows_ = std::clamp<std::size_t>(
      std::min(4 * chunk_rows_, rows * kBudget / Rows(chunk.rows).bytes()), 1, 5000);
  rest_ = after_sql(order_, last);
  return chunk;
}

}  // namespace weeklyd::reconcile
