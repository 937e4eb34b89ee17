#include "mysql/destination/layout.h"

#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/cluster.h"
#include "mysql/client/sql.h"
#include "mysql/destination/evaluation.h"
#include "mysql/destination/spider.h"

namespace weeklyd::mysql {
namespace {

std::vector<Table> describe_all(Connection& connection, const config::Destination& to) {
  std::vector<Table> tables;
  for (const config::DestinationTable& table : to.tables)
    tables.push_back(describe(connection, table.name));
  return tables;
}

}  // namespace

Layout::Layout(Connection& connection, const Shape& source, config::Destination to)
    : to_(std::move(to)),
      tables_(describe_all(connection, to_)),
      query_(connection, source),
      expressions_(query_, connection.flavour(), source, to_, tables_) {
  // An expression that cannot work may be all that would give some column a place.
  const bool sound =
      std::ranges::all_of(expressions_.tables, [](auto& of) { return of.findings.empty(); });
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    Expressions::OfTable& of = expressions_.tables[i];
    of.derived.placed = placed_elsewhere(source, i);
    mappings_.push_back(sound ? map_columns(source, tables_[i], to_.tables[i].columns, of.derived)
                              : Mapping{.findings = of.findings});
  }
  judge_together();
  if (!tables_[0].transactional && mappings_[0].findings.empty() &&
      to_.server.addresses.size() > 1 && !Cluster(connection).with_several_writers().empty()) {
    mappings_[0].findings.push_back(
        {.problem = tables_[0].name + " has no transactions, so its rows would stay on one node",
         .fix = fmt::format("ALTER TABLE {} ENGINE = InnoDB;", quote_name(tables_[0].name))});
  }
}

std::vector<bool> Layout::placed_elsewhere(const Shape& source, std::size_t table) const {
  std::vector<bool> placed;
  for (const Column& column : source.columns) {
    const auto renamed = to_.tables[table].columns.new_name(column.name);
    bool found =
        to_.unmatched == config::Unmatched::Skip || (!renamed && expressions_.used[placed.size()]);
    for (std::size_t other = 0; other < tables_.size(); ++other) {
      const config::ColumnRules& rules = to_.tables[other].columns;
      const std::string target = deliver::target_of(column.name, rules);
      // A new name that only this table has is meant for this table.
      found = found || (other != table && !rules.sets(target) &&
                        same_name(renamed.value_or(target), target) &&
                        (find_column(tables_[other].columns, target) ||
                         same_name(deleting_column(rules, source).value_or(""), column.name)));
    }
    placed.push_back(found);
  }
  return placed;
}

void Layout::judge_together() {
  const std::vector<std::size_t> converted = instants();
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    const std::string& name = tables_[i].name;
    std::vector<Finding>& findings = mappings_[i].findings;
    if (tables_.size() > 1 && !tables_[i].transactional && findings.empty()) {
      findings.push_back(
          {.problem =
               name + " has no transactions, so a row could reach it and not its other tables",
           .fix = fmt::format("ALTER TABLE {} ENGINE = InnoDB;", quote_name(name))});
    }
    if (tables_[i].is_spider()) spider::judge(mappings_[i], tables_.size() > 1);
    for (const Copy& copy : mappings_[i].copies) {
      if (copy.computed || copy.to.type.family == Family::Timestamp ||
          !std::ranges::contains(converted, copy.index))
        continue;
      findings.push_back(
          {.problem = fmt::format("column {0} goes to a TIMESTAMP, so it cannot also go unchanged "
                                  "to {1}.{2}; give that "
                                  "TIMESTAMP the expression CAST({0} AS DATETIME(6)) in 'set'",
                                  copy.from.name, name, copy.to.name)});
    }
  }
}

void Layout::require_sound() const {
  for (const Mapping& mapping : mappings_) {
    if (!mapping.findings.empty()) throw needs_person(mapping.findings[0].problem);
  }
}

std::vector<std::size_t> Layout::instants() const {
  std::vector<std::size_t> indexes;
  for (const Mapping& mapping : mappings_) {
    for (const Copy& copy : mapping.copies) {
      if (copy.from.type.family == Family::DateTime && copy.to.type.family == Family::Timestamp &&
          !std::ranges::contains(indexes, copy.index))
        indexes.push_back(copy.index);
    }
  }
  return indexes;
}

deliver::Routing Layout::route(Rows rows) {
  return plain() ? deliver::Routing(rows)
                 : evaluate(query_, expressions_, mappings_, to_, rows, rows_at_once_);
}

}  // namespace weeklyd::mysql
