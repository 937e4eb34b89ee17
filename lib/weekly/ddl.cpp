#include "weekly/ddl.h"

#include <fmt/core.h>

#include "base/text.h"
#include "db/sql.h"

namespace weeklyd::weekly {
namespace {

bool has_charset(const db::Type& type) {
  return type.sized_in_characters() || type.base.ends_with("text") || !type.members.empty();
}

/// Keeps the column's collation or, under another character set, at least its case sensitivity.
std::string collate_sql(const db::Column& column) {
  const std::string& charset = column.type.charset;
  if (!has_charset(column.type)) return "";
  if (column.collation.starts_with(charset + '_')) return " COLLATE " + column.collation;
  return column.case_sensitive() ? fmt::format(" COLLATE {}_bin", charset) : "";
}

}  // namespace

std::string type_sql(const db::Type& type) {
  return has_charset(type) ? fmt::format("{} CHARACTER SET {}", type.declared, type.charset)
                           : type.declared;
}

std::string column_sql(const db::Column& column) {
  std::string sql = fmt::format("{} {}{} {}", db::quote_name(column.name), type_sql(column.type),
                                collate_sql(column), column.nullable ? "NULL" : "NOT NULL");
  if (const auto& value = column.default_value) {
    // A server adds the right precision to neither.
    const std::string now = fmt::format("CURRENT_TIMESTAMP({})", column.type.scale.value_or(0));
    const bool is_now = column.type.is_temporal() && same_name(value->substr(0, 7), "current");
    sql += " DEFAULT " + (is_now ? now : column.type.is_number() ? *value : db::literal(*value));
    if (column.extra.find("on update") != std::string::npos) sql += " ON UPDATE " + now;
  }
  if (column.auto_increment()) sql += " AUTO_INCREMENT";
  return column.comment.empty() ? sql : sql + " COMMENT " + db::literal(column.comment);
}

std::string retype_sql(const std::string& table, db::Column column, const db::Type& type) {
  column.type = type;
  return fmt::format("ALTER TABLE {} MODIFY {};", db::quote_name(table), column_sql(column));
}

}  // namespace weeklyd::weekly
