#include "tools/check/parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "embedded/queue_innodb.sql.h"
#include "embedded/queue_q4m.sql.h"
#include "embedded/queue_q4m_mysql51.sql.h"
#include "embedded/weekly.sql.h"
#include "mysql/client/sql.h"
#include "mysql/destination/mapping.h"

namespace weeklyd::check {
namespace {

std::string create_sql(const std::string& table, const std::vector<std::string>& lines,
                       std::string_view engine) {
  return fmt::format("CREATE TABLE {} (\n  {}\n) ENGINE = {};", mysql::quote_name(table),
                     join(lines, ",\n  "), engine);
}

/// The destination numbers its rows in it, and knows them by another key.
bool is_surrogate(const Column& column, const mysql::Table& table) {
  return column.auto_increment() &&
         std::ranges::any_of(table.indexes, [&](const mysql::Index& index) {
           return index.unique && !std::ranges::contains(index.columns, column.name);
         });
}

/// `column` as any server can have it. A default is left behind, since it may be an expression.
Column portable(const Column& column, std::string name) {
  return {.name = std::move(name),
          .type = column.type,
          .nullable = column.nullable,
          .default_value = column.type.family == Family::Timestamp && !column.nullable
                               ? std::optional("CURRENT_TIMESTAMP")
                               : std::nullopt,
          .collation = column.case_sensitive() ? "_bin" : ""};
}

}  // namespace

std::string without_preface(std::string_view shipped) {
  return std::string(shipped.substr(shipped.find("CREATE")));
}

std::string create_queue_sql(const config::Queue& queue, QueueKind kind,
                             const config::ColumnRules& rules, const mysql::Table& destination) {
  const bool q4m = kind != QueueKind::InnoDb;
  if (kind == QueueKind::OldQ4m) {
    return queue.table.name == "diary_queue" ? without_preface(embedded::queue_q4m_mysql51_sql)
                                             : "";
  }
  if (destination.columns.empty()) {
    return queue.table.name != "diary_queue"
               ? "-- Create either the queue or its destination, and 'weeklyd check' prints the "
                 "other."
               : without_preface(q4m ? embedded::queue_q4m_sql : embedded::queue_innodb_sql);
  }
  Columns columns;
  for (const Column& column : destination.columns) {
    const auto renamed = std::ranges::find_if(
        rules.renamed, [&](const auto& names) { return same_name(names.second, column.name); });
    if (renamed != rules.renamed.end()) {
      columns.push_back(portable(column, renamed->first));
    } else if (!column.generated() && !is_surrogate(column, destination)) {
      columns.push_back(portable(column, column.name));
    }
  }
  std::vector<std::string> lines;
  std::string sequence = "queue_id";
  while (find_column(destination.columns, sequence) || find_column(columns, sequence))
    sequence += '_';
  if (!q4m) lines.push_back(sequence + " BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY");
  std::ranges::transform(columns, std::back_inserter(lines), mysql::column_sql);
  const auto add = [&](const std::optional<std::string>& name, std::string_view definition) {
    if (name && !find_column(columns, *name))
      lines.push_back(fmt::format("{} {}", mysql::quote_name(*name), definition));
  };
  add(rules.delete_when ? rules.delete_when->column() : std::nullopt, "TINYINT NOT NULL DEFAULT 0");
  add(rules.enqueued_at.value_or("enqueued_at"),
      "TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)");
  return create_sql(queue.table.name, lines, q4m ? "QUEUE" : "InnoDB");
}

std::string create_destination_sql(const deliver::Shape& source,
                                   const config::DestinationTable& table) {
  if (!table.columns.set.empty()) return "";  // Only the user knows what those values are.
  if (table.name == "weekly_diary" && find_column(source.columns, "member_id")) {
    return without_preface(embedded::weekly_sql);
  }
  std::vector<std::string> lines;
  std::string key(mysql::kKeyToBeNamed);
  for (std::size_t i = 0; i < source.columns.size(); ++i) {
    const Column& from = source.columns[i];
    if (i == source.sequence || i == source.enqueued_at || table.columns.ignores(from.name))
      continue;
    Column column = portable(from, table.columns.new_name(from.name).value_or(from.name));
    if (same_name(from.name, "id")) {
      key = mysql::quote_name(column.name);
      column.nullable = false;
    }
    lines.push_back(mysql::column_sql(column));
  }
  lines.push_back(fmt::format("PRIMARY KEY ({})", key));
  return create_sql(table.name, lines, "InnoDB");
}

}  // namespace weeklyd::check
