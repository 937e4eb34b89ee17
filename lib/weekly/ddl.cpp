#include "weekly/ddl.h"

#include <fmt/core.h>

#include "base/text.h"
#include "db/sql.h"

namespace weeklyd::weekly {

std::string type_sql(const db::Type& type) {
  const bool has_charset =
      type.sized_in_characters() || type.base.ends_with("text") || !type.members.empty();
  return has_charset ? fmt::format("{} CHARACTER SET {}", type.declared, type.charset)
                     : type.declared;
}

std::string column_sql(const db::Column& column) {
  std::string sql = fmt::format("{} {} {}", db::quote_name(column.name), type_sql(column.type),
                                column.nullable ? "NULL" : "NOT NULL");
  if (const auto& value = column.default_value) {
    // A server adds the right precision to neither.
    const std::string now = fmt::format("CURRENT_TIMESTAMP({})", column.type.scale.value_or(0));
    const bool is_now = column.type.is_temporal() && same_name(value->substr(0, 7), "current");
    sql += " DEFAULT " + (is_now ? now : column.type.is_number() ? *value : db::literal(*value));
    if (column.extra.find("on update") != std::string::npos) sql += " ON UPDATE " + now;
  }
  return column.auto_increment() ? sql + " AUTO_INCREMENT" : sql;
}

std::string retype_sql(const std::string& table, db::Column column, const db::Type& type) {
  column.type = type;
  return fmt::format("ALTER TABLE {} MODIFY {};", db::quote_name(table), column_sql(column));
}

}  // namespace weeklyd::weekly
