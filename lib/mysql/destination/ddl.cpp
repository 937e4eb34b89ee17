#include "mysql/destination/mapping.h"

#include <fmt/core.h>

#include "core/text.h"
#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

bool has_charset(const Type& type) {
  return type.sized_in_characters() || type.base.ends_with("text") || !type.members.empty();
}

/// Keeps the column's collation or, under another character set, at least its case sensitivity.
std::string collate_sql(const Column& column) {
  const std::string& charset = column.type.charset;
  if (!has_charset(column.type)) return "";
  const std::string collation = column.portable_collation();
  if (collation.starts_with((charset == "utf8mb3" ? "utf8" : charset) + '_'))
    return " COLLATE " + collation;
  return column.case_sensitive() ? fmt::format(" COLLATE {}_bin", charset) : "";
}

bool defaults_to_now(const Column& column) {
  return column.type.is_temporal() &&
         same_name(column.default_value.value_or("").substr(0, 17), "current_timestamp");
}

/// Servers show a character beyond U+FFFF as '?'. The terminal gets control characters escaped.
bool shown_exactly(const std::string& text) {
  return text.find_first_of("?\\") == std::string::npos && printable(text) == text;
}

bool can_repeat(const Column& column) {
  const Type& type = column.type;
  const std::string value = column.default_value.value_or("");
  const bool plain_extra = column.extra.empty() || column.extra == "auto_increment" ||
                           (defaults_to_now(column) && !column.extra.contains("INVISIBLE"));
  // An expression looks like text. A TIMESTAMP is shown in our zone, and with no default at all an
  // older server would give it the present time.
  const bool plain_default =
      defaults_to_now(column) ||
      (type.family == Family::Timestamp ? column.nullable && !column.default_value
       : value.empty()                  ? true
       : type.is_number() ? is_numeral(value)
                          : type.family != Family::Bytes && !type.base.ends_with("text") &&
                                value.find_first_of("(`'") == std::string::npos);
  // MariaDB's JSON is a LONGTEXT with a CHECK, and a comment in a type hides an attribute.
  return plain_extra && plain_default && type.base != "longtext" && !type.declared.contains("/*") &&
         shown_exactly(type.declared + value + column.comment + column.name);
}

}  // namespace

std::string type_sql(const Type& type) {
  return has_charset(type) ? fmt::format("{} CHARACTER SET {}", type.declared, type.charset)
                           : type.declared;
}

std::string column_sql(const Column& column) {
  std::string sql = fmt::format("{} {}{} {}", quote_name(column.name), type_sql(column.type),
                                collate_sql(column), column.nullable ? "NULL" : "NOT NULL");
  if (const auto& value = column.default_value) {
    // A server adds the right precision to neither.
    const std::string now = fmt::format("CURRENT_TIMESTAMP({})", column.type.scale.value_or(0));
    sql += " DEFAULT " + (defaults_to_now(column)   ? now
                          : column.type.is_number() ? *value
                                                    : literal(*value));
    if (column.extra.contains("on update")) sql += " ON UPDATE " + now;
  }
  if (column.auto_increment()) sql += " AUTO_INCREMENT";
  return column.comment.empty() ? sql : sql + " COMMENT " + literal(column.comment);
}

std::string modify_sql(const std::string& table, const Column& present, const Column& wanted) {
  if (!can_repeat(present) || !shown_exactly(wanted.type.declared)) return "";
  return fmt::format("ALTER TABLE {} MODIFY {};", quote_name(table), column_sql(wanted));
}

}  // namespace weeklyd::mysql
