#include "check/columns.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/sql.h"
#include "embedded/weekly.sql.h"
#include "weekly/ddl.h"
#include "weekly/fit.h"

namespace weeklyd::check {
namespace {

void check_width(const weekly::Copy& copy, const weekly::Source& source, const std::string& table,
                 Section& section) {
  db::Column wanted = copy.to;
  wanted.nullable = wanted.nullable || (copy.from.nullable && !copy.key);
  const db::Type& from = copy.from.type;
  if (weekly::compatible(from, copy.to.type) && weekly::narrower(from, copy.to.type) &&
      !(from.family == db::Family::DateTime && copy.to.type.family == db::Family::Timestamp &&
        from.scale <= copy.to.type.scale)) {
    section.warn(fmt::format("column {} ({}) is narrower than {} of {} ({}); a row that does not "
                             "fit becomes a dead letter, and many such rows hold the queue",
                             copy.to.name, weekly::type_sql(copy.to.type), copy.from.name,
                             source.label, weekly::type_sql(from)),
                 weekly::retype_sql(table, wanted, from));
  } else if (wanted.nullable != copy.to.nullable) {
    section.warn(
        fmt::format("column {} is NOT NULL, but {} of {} may be NULL; such a row becomes a "
                    "dead letter",
                    copy.to.name, copy.from.name, source.label),
        weekly::retype_sql(table, wanted, copy.to.type));
  }
}

void check_unwritten(const weekly::Mapping& mapping, const db::Table& destination,
                     Section& section) {
  for (db::Column column : destination.columns) {
    const bool written = std::ranges::any_of(
        mapping.copies, [&](const weekly::Copy& copy) { return copy.to.name == column.name; });
    if (written || column.nullable || column.default_value || column.auto_increment() ||
        column.generated() || column.type.base == "enum") {
      continue;
    }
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

std::string create_destination_sql(const weekly::Source& source, const config::Pipeline& pipeline) {
  const std::string_view shipped = embedded::weekly_sql;
  if (pipeline.to.name == "weekly_diary" && db::find_column(source.columns, "member_id")) {
    return std::string(shipped.substr(shipped.find("CREATE")));
  }
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < source.columns.size(); ++i) {
    const db::Column& from = source.columns[i];
    if (i == source.sequence || i == source.enqueued_at || pipeline.columns.ignores(from.name))
      continue;
    lines.push_back(
        weekly::column_sql({.name = pipeline.columns.new_name(from.name).value_or(from.name),
                            .type = from.type,
                            .nullable = from.nullable && !lines.empty()}) +
        (lines.empty() ? " PRIMARY KEY /* or whichever columns identify a row */" : ""));
  }
  return fmt::format("CREATE TABLE {} (\n  {}\n) ENGINE = InnoDB;",
                     db::quote_name(pipeline.to.name), join(lines, ",\n  "));
}

}  // namespace weeklyd::check
