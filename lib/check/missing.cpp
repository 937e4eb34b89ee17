#include "check/missing.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "db/sql.h"
#include "embedded/queue_innodb.sql.h"
#include "embedded/queue_q4m.sql.h"
#include "embedded/weekly.sql.h"
#include "weekly/ddl.h"

namespace weeklyd::check {
namespace {

std::string create_sql(const std::string& table, const std::vector<std::string>& lines,
                       std::string_view engine) {
  return fmt::format("CREATE TABLE {} (\n  {}\n) ENGINE = {};", db::quote_name(table),
                     join(lines, ",\n  "), engine);
}

std::string without_preface(std::string_view shipped) {
  return std::string(shipped.substr(shipped.find("CREATE")));
}

}  // namespace

std::string create_queue_sql(const config::Queue& queue, bool q4m, const config::ColumnRules& rules,
                             const db::Columns& destination) {
  if (destination.empty()) {
    return queue.table.name != "diary_queue"
               ? ""
               : without_preface(q4m ? embedded::queue_q4m_sql : embedded::queue_innodb_sql);
  }
  db::Columns columns;
  for (db::Column column : destination) {
    if (column.generated()) continue;
    for (const auto& [from, to] : rules.renamed) {
      if (!same_name(to, column.name)) continue;
      column.name = from;
      break;
    }
    column.extra.clear();
    columns.push_back(std::move(column));
  }
  std::vector<std::string> lines;
  if (!q4m) lines.emplace_back("queue_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY");
  std::ranges::transform(columns, std::back_inserter(lines), weekly::column_sql);
  const auto add = [&](const std::optional<std::string>& name, std::string_view definition) {
    if (name && !db::find_column(columns, *name))
      lines.push_back(fmt::format("{} {}", db::quote_name(*name), definition));
  };
  add(rules.delete_when, "TINYINT NOT NULL DEFAULT 0");
  add(rules.enqueued_at.value_or("enqueued_at"),
      "TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)");
  return create_sql(queue.table.name, lines, q4m ? "QUEUE" : "InnoDB");
}

std::string create_destination_sql(const weekly::Source& source, const config::Pipeline& pipeline) {
  if (pipeline.to.name == "weekly_diary" && db::find_column(source.columns, "member_id")) {
    return without_preface(embedded::weekly_sql);
  }
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < source.columns.size(); ++i) {
    const db::Column& from = source.columns[i];
    if (i == source.sequence || i == source.enqueued_at || pipeline.columns.ignores(from.name))
      continue;
    lines.push_back(
        weekly::column_sql({.name = pipeline.columns.new_name(from.name).value_or(from.name),
                            .type = from.type,
                            .nullable = from.nullable && !lines.empty(),
                            .collation = from.case_sensitive() ? "_bin" : ""}) +
        (lines.empty() ? " PRIMARY KEY /* or whichever columns identify a row */" : ""));
  }
  return create_sql(pipeline.to.name, lines, "InnoDB");
}

}  // namespace weeklyd::check
