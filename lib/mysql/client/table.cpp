#include "mysql/client/table.h"

#include <ranges>

#include <fmt/core.h>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

Column to_column(const Record& row) {
  const std::string collation = row.text(2);
  return {.name = row.text(0),
          .type = Type::parse(row.text(1), collation.substr(0, collation.find('_'))),
          .nullable = row.text(3) == "YES",
          .default_value = row.values.at(5),
          .extra = row.text(6),
          .collation = collation,
          .comment = row.text(8)};
}

std::vector<Index> to_indexes(const std::vector<Record>& parts) {
  std::vector<Index> indexes;
  for (const Record& part : parts) {
    if (indexes.empty() || indexes.back().name != part.text(2)) {
      indexes.push_back({.name = part.text(2), .unique = part.number(1) == 0});
    }
    indexes.back().columns.push_back(part.text(4));
    indexes.back().on_prefix |= part.values.at(7).has_value();
  }
  return indexes;
}

/// MariaDB adds the end of a row's period to each unique key of a table with system versioning. All
/// present rows have the same, so it is no part of what identifies them.
void drop_row_end(Connection& connection, Table& table) {
  for (Index& index : table.indexes) {
    const auto last = find_column(table.columns, index.columns.back());
    if (!index.unique || index.columns.size() < 2 || !last || !table.columns[*last].generated())
      continue;
    const std::string period_end = ", " + quote_name(index.columns.back()) + ")";
    const std::string definition = connection.row(show_definition(table.name)).text(1);
    for (const auto& characters : std::views::split(definition, '\n')) {
      const std::string_view line(characters);
      if (line.starts_with("  PERIOD FOR SYSTEM_TIME (") && line.contains(period_end))
        index.columns.pop_back();
    }
  }
}

}  // namespace

std::string hold_sql(const std::string& table) {
  return fmt::format("SELECT 1 FROM {} LIMIT 0", quote_name(table));
}

Table describe(Connection& connection, const std::string& table) {
  const std::vector<Result> results = connection.run(fmt::format(
      "BEGIN; {2}; SHOW FULL COLUMNS FROM {0}; SHOW INDEX FROM {0};SELECT ENGINE, ENGINE IN "
      "(SELECT ENGINE FROM information_schema.ENGINES WHERE TRANSACTIONS = 'YES') FROM "
      "information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = {1}; COMMIT",
      quote_name(table), literal(table), hold_sql(table)));
  Table described{.name = table, .indexes = to_indexes(results[3].rows)};
  for (const Record& row : results[2].rows) described.columns.push_back(to_column(row));
  for (const Record& row : results[4].rows) {
    described.engine = row.text(0);
    described.transactional = row.number(1) == 1;
  }
  drop_row_end(connection, described);
  return described;
}

std::string show_definition(const std::string& table) {
  return "SHOW CREATE TABLE " + quote_name(table);
}

std::string definition_in(const Result& result) {
  if (result.rows.empty()) return result.shape;
  std::string definition = result.rows[0].text(1);
  // The counter moves with every insert.
  const std::size_t counter = definition.find(" AUTO_INCREMENT=", definition.find("\n)"));
  if (counter != std::string::npos) {
    definition.erase(counter, definition.find(' ', counter + 1) - counter);
  }
  return definition;
}

std::vector<std::string> column_names_in(std::string_view definition) {
  constexpr std::string_view kStart = "\n  `";
  std::vector<std::string> names;
  for (std::size_t at = definition.find(kStart); at != std::string_view::npos;
       at = definition.find(kStart, at)) {
    std::string& name = names.emplace_back();
    for (at += kStart.size(); at < definition.size(); ++at) {
      if (definition[at] == '`' && definition.substr(++at, 1) != "`") break;
      name += definition[at];
    }
  }
  return names;
}

void create_tables(Connection& connection, std::string_view purpose, std::string_view definition) {
  try {
    connection.run(definition);
  } catch (const Error& error) {
    if (error.kind() != ErrorClass::NeedsPerson && error.kind() != ErrorClass::Unclear) throw;
    throw Error(
        ErrorClass::NeedsPerson,
        fmt::format("cannot create the table for {}; 'weeklyd check' prints the statement: {}",
                    purpose, error.what()),
        error.origin());
  }
}

std::string account_of(Connection& connection) {
  const std::string user = connection.row("SELECT CURRENT_USER()").text();
  const std::size_t at = user.rfind('@');
  return literal(user.substr(0, at)) + "@" + literal(user.substr(at + 1));
}

bool sees_triggers(Connection& connection, const std::string& table) {
  return !connection
              .rows(fmt::format(
                  "SELECT 1 FROM information_schema.USER_PRIVILEGES WHERE {0} UNION SELECT 1 FROM "
                  "information_schema.SCHEMA_PRIVILEGES WHERE {0} AND DATABASE() LIKE TABLE_SCHEMA "
                  "UNION SELECT 1 FROM information_schema.TABLE_PRIVILEGES WHERE {0} AND "
                  "TABLE_SCHEMA = DATABASE() AND TABLE_NAME = {1}",
                  "PRIVILEGE_TYPE = 'TRIGGER' AND GRANTEE = " + literal(account_of(connection)),
                  literal(table)))
              .empty();
}

std::string keep_times_sql(const Columns& columns) {
  std::string kept;
  for (const Column& column : columns) {
    if (column.extra.contains("on update"))
      kept += fmt::format(", {0} = {0}", quote_name(column.name));
  }
  return kept;
}

void rehearse(Connection& connection, std::string_view sql, unsigned harmless) {
  constexpr unsigned kTooManyPrepared = 1461;
  connection.rows_unless(
      {kTooManyPrepared, harmless},
      fmt::format("PREPARE rehearsal FROM {}; DEALLOCATE PREPARE rehearsal", literal(sql)));
}

}  // namespace weeklyd::mysql
