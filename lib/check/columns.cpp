#include "check/columns.h"

#include <fmt/core.h>

#include <algorithm>

#include "weekly/ddl.h"
#include "weekly/fit.h"

namespace weeklyd::check {
namespace {

/// One warning and one statement per column, since a second MODIFY would undo the first.
void check_width(const weekly::Copy& copy, const weekly::Source& source, const std::string& table,
                 Section& section) {
  const db::Type& from = copy.from.type;
  const db::Type& to = copy.to.type;
  const bool same_moments = from.family == db::Family::DateTime &&
                            to.family == db::Family::Timestamp && from.scale <= to.scale;
  db::Column wanted = copy.to;
  std::vector<std::string> faults;
  if (weekly::narrower(from, to) && !same_moments) {
    faults.push_back(fmt::format("is narrower than the queue's {}", weekly::type_sql(from)));
    wanted.type = from;
  }
  if (copy.from.nullable && !copy.to.nullable && !copy.key) {
    faults.emplace_back("is NOT NULL, unlike the queue's");
    wanted.nullable = true;
  }
  if (copy.merges_keys()) {
    faults.emplace_back("ignores case, unlike the queue's");
    wanted.collation = "_bin";
  }
  if (faults.empty()) return;
  section.warn(
      fmt::format("column {} ({}) {}; a row of {} that does not fit becomes a dead letter, "
                  "and many such rows hold the queue",
                  copy.to.name, weekly::type_sql(to), join(faults, ", and "), source.label),
      weekly::retype_sql(table, wanted, wanted.type));
}

void check_unwritten(const weekly::Mapping& mapping, const db::Table& destination,
                     Section& section) {
  for (db::Column column : destination.columns) {
    const bool written = std::ranges::any_of(
        mapping.copies, [&](const weekly::Copy& copy) { return copy.to.name == column.name; });
    if (written || !column.needs_value()) continue;
    column.nullable = true;
    section.error(fmt::format("column {} gets no value from the queue and has no default; map a "
                              "queue column to it in 'columns', or let it be NULL",
                              column.name),
                  weekly::retype_sql(destination.name, column, column.type));
  }
}

}  // namespace

weekly::Mapping check_columns(const weekly::Source& source, const db::Table& destination,
                              const config::ColumnRules& rules, Section& section) {
  weekly::Mapping mapping = weekly::map_columns(source, destination, rules);
  std::ranges::copy(mapping.findings, std::back_inserter(section.findings));
  if (!mapping.findings.empty()) return mapping;  // Advice on the rest would be built on sand.
  for (const weekly::Copy& copy : mapping.copies)
    check_width(copy, source, destination.name, section);
  check_unwritten(mapping, destination, section);
  for (const std::string& name : rules.ignored) {
    if (!db::find_column(source.columns, name)) {
      section.warn(fmt::format("'ignore' names column {}, which {} lacks", name, source.label));
    }
  }
  return mapping;
}

}  // namespace weeklyd::check
