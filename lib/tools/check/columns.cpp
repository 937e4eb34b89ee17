#include "tools/check/parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"
#include "mysql/destination/mapping.h"

namespace weeklyd::check {
namespace {

bool in_index(const mysql::Table& table, const Column& column,
              bool (*wanted)(const mysql::Index&)) {
  return std::ranges::any_of(table.indexes, [&](const mysql::Index& index) {
    return wanted(index) && std::ranges::contains(index.columns, column.name);
  });
}

bool in_unique_key(const mysql::Table& table, const Column& column) {
  return in_index(table, column, [](const mysql::Index& index) { return index.unique; });
}

bool may_be_null(const mysql::Table& table, const Column& column) {
  return !column.auto_increment() && !in_index(table, column, [](const mysql::Index& index) {
    return index.name == "PRIMARY";
  });
}

/// Returns the statement, and changes `column`; or neither, if no safe statement is known.
std::string modify(const std::string& table, Column& column, const Column& wanted) {
  std::string sql = wanted == column ? "" : mysql::modify_sql(table, column, wanted);
  if (!sql.empty()) column = wanted;
  return sql;
}

/// A binary collation tells apart all that another does, unless that other minds trailing spaces.
bool binary_would_help(const mysql::Copy& copy) {
  const std::string& collation = copy.to.collation;
  const std::string& theirs = copy.from.collation;
  const bool binary = theirs.ends_with("_bin") && std::ranges::count(theirs, '_') == 1;
  return binary && !collation.contains("nopad") && !collation.contains("0900");
}

/// One warning and one statement per column, since a second MODIFY would undo the first.
void check_width(const mysql::Copy& copy, const deliver::Shape& source, mysql::Table& table,
                 Section& section) {
  Column& column = table.columns[find_column(table.columns, copy.to.name).value()];
  const Type& from = copy.from.type;
  const Type& to = copy.to.type;
  const bool same_moments =
      from.family == Family::DateTime && to.family == Family::Timestamp && from.scale <= to.scale;
  Column wanted = column;
  std::vector<std::string> faults;
  if (mysql::narrower(from, to) && !same_moments) {
    faults.push_back(fmt::format("is narrower than the queue's {}", mysql::type_sql(from)));
    wanted = widen(column, from, in_unique_key(table, column)).value_or(column);
  }
  if (copy.from.nullable && !copy.to.nullable && !copy.key) {
    faults.emplace_back("is NOT NULL, unlike the queue's");
    wanted.nullable = may_be_null(table, column);
  }
  if (copy.merges_keys()) {
    faults.push_back(fmt::format("has collation {}, and the queue's has {}", copy.to.collation,
                                 copy.from.collation.empty() ? "none" : copy.from.collation));
    if (binary_would_help(copy)) wanted.collation = "_bin";
  }
  if (faults.empty()) return;
  std::string fix = modify(table.name, column, wanted);
  section.warn(
      fmt::format(
          "column {} ({}) {}; a row of {} that does not fit becomes a dead letter, and many such "
          "rows hold the queue{}{}",
          copy.to.name, mysql::type_sql(to), join(faults, ", and "), source.label,
          copy.merges_keys() ? "; keys that only the destination tells apart stay separate rows"
                             : "",
          fix.empty()
              ? "; no ALTER is sure to keep its values, so change it by hand if that matters"
              : ""),
      fix);
}

enum class Filler { None, Trigger, Unknown };

/// Only MariaDB says that a value is missing before it computes the others, and only if there is no
/// trigger. This statement cannot get as far as a trigger, or a row.
bool surely_has_no_trigger(mysql::Connection& connection, const mysql::Mapping& mapping) {
  try {
    connection.run(fmt::format("INSERT INTO {} ({}) VALUES (~0 + (RAND() < 2))",
                               mysql::quote_name(mapping.table),
                               mysql::quote_name(mapping.copies.front().to.name)));
  } catch (const Error& error) {
    connection.recover_from(error);
    return error.code() == code::kNoDefault;
  }
  return false;
}

Filler filler_of(mysql::Connection& connection, const mysql::Mapping& mapping,
                 const Column& column) {
  const auto triggers = connection.rows(fmt::format(
      "SELECT IFNULL(LOCATE(LOWER({}), LOWER(ACTION_STATEMENT)) > 0, 2)"
      " FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = DATABASE() AND"
      " EVENT_OBJECT_TABLE = {} AND EVENT_MANIPULATION = 'INSERT' AND ACTION_TIMING = 'BEFORE'",
      mysql::literal(column.name), mysql::literal(mapping.table)));
  if (std::ranges::any_of(triggers, [](const mysql::Record& row) { return row.number() == 1; }))
    return Filler::Trigger;
  if (std::ranges::any_of(triggers, [](const mysql::Record& row) { return row.number() == 2; }))
    return Filler::Unknown;  // Its body is hidden.
  if (!triggers.empty() || sees_triggers(connection, mapping.table)) return Filler::None;
  if (connection.flavour() != Flavour::MariaDb) return Filler::Unknown;
  return surely_has_no_trigger(connection, mapping) ? Filler::None : Filler::Unknown;
}

}  // namespace

void check_columns(const deliver::Shape& source, const mysql::Mapping& mapping,
                   const config::ColumnRules& rules, mysql::Table& destination, Section& section) {
  for (const mysql::Copy& copy : mapping.copies) {
    if (copy.computed) continue;  // Its type says little about its values.
    check_width(copy, source, destination, section);
    if (copy.key && copy.to.type.family == Family::Bytes && !copy.from.collation.empty() &&
        !copy.from.case_sensitive()) {
      section.warn(
          fmt::format("key column {} compares bytes, and the queue's has collation {}; keys that "
                      "only the destination tells apart stay separate rows",
                      copy.to.name, copy.from.collation));
    }
  }
  const auto absent = [&](std::string_view key, const std::string& name) {
    if (find_column(source.columns, name)) return;
    section.warn(
        fmt::format("'{}' names column {}, which {} lacks; that is right only as a former name, "
                    "for rows stored earlier",
                    key, name, source.label));
  };
  for (const std::string& name : rules.ignored) absent("ignore", name);
  for (const auto& [name, target] : rules.renamed) absent("columns", name);
}

void check_unwritten(mysql::Connection& connection, const mysql::Mapping& mapping,
                     mysql::Table& destination, Section& section) {
  for (Column& column : destination.columns) {
    const bool written = std::ranges::any_of(
        mapping.copies, [&](const mysql::Copy& copy) { return copy.to.name == column.name; });
    if (written || !column.needs_value()) continue;
    const std::string problem =
        fmt::format("column {} gets no value from the queue and has no default", column.name);
    const Filler filler = filler_of(connection, mapping, column);
    if (filler == Filler::Trigger) {
      section.note(problem + ", so it is taken that the table's trigger fills it");
    } else if (filler == Filler::Unknown) {
      section.warn(
          problem +
          "; the pipeline will hold unless a trigger fills it, and this user may not see triggers");
    } else {
      Column wanted = column;
      wanted.nullable = may_be_null(destination, column);
      section.error(problem + "; map a queue column to it in 'columns', or give it a default",
                    modify(destination.name, column, wanted));
    }
  }
}

}  // namespace weeklyd::check
