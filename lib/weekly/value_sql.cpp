#include "weekly/value_sql.h"

#include <fmt/core.h>

#include "db/sql.h"

namespace weeklyd::weekly {

using db::Family;

void ValueSql::append(std::string& sql, db::Value value, const Copy& copy) {
  const db::Type& from = copy.from.type;
  const db::Type& to = copy.to.type;
  if (!value) {
    sql += "NULL";
  } else if (to.is_number() && db::is_numeral(*value)) {
    // Bare, since a BIT or YEAR reads a string differently; with an exponent, to be a DOUBLE.
    sql += *value;
    if (to.family == Family::Real && value->find('e') == std::string_view::npos) sql += "e0";
  } else if (from.family == Family::Timestamp && to.family == Family::DateTime &&
             !value->starts_with("0000")) {
    if (use_ != Use::Query) start_variable(sql);  // A replica's zone may be another.
    (use_ == Use::Query ? sql : variables_) +=
        fmt::format("CONVERT_TZ({}, '+00:00', @@global.time_zone)", db::literal(*value));
  } else if (to.family == Family::Timestamp && zone_.count() != 0 && !value->starts_with("0000")) {
    sql += fmt::format("{} + INTERVAL {} MINUTE", db::literal(*value), zone_.count());
  } else if (!from.is_string() || !to.is_string()) {
    db::append_literal(sql, *value);
  } else if (use_ == Use::LargeWrite && !copy.key) {
    start_variable(sql);
    db::append_typed(variables_, *value, from, db::Escaping::Least);
  } else {
    db::append_typed(sql, *value, from);
  }
}

void ValueSql::start_variable(std::string& sql) {
  const std::string name = fmt::format("@v{}", count_++);
  sql += name;
  variables_.append(variables_.empty() ? "SET " : ",").append(name).append(1, '=');
}

}  // namespace weeklyd::weekly
