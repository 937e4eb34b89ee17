#include "mysql/destination/value_sql.h"

#include <fmt/core.h>

#include <utility>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

/// Two instants have one reading in the hour that comes twice.
std::string wall_clock(std::string_view instant, bool of_key) {
  const std::string given = literal(instant);
  const std::string reading = fmt::format("CONVERT_TZ({}, '+00:00', @@global.time_zone)", given);
  return of_key ? guarded(reading, Guard::KeyKept,
                          fmt::format("CONVERT_TZ({}, @@global.time_zone, '+00:00') <> {}", reading,
                                      given))
                : reading;
}

/// Some character sets have two codes for what others have one for.
bool may_merge_codes(const Type& from, const Type& to) {
  return from.family == Family::Text && to.family == Family::Text && from.charset != to.charset &&
         !from.charset.starts_with("utf") && from.charset != "ascii" && from.charset != "latin1";
}

std::string recoded_key(std::string_view value, const Type& from, const Type& to) {
  std::string given;
  append_typed(given, value, from);
  return guarded(given, Guard::KeyKept,
                 fmt::format("HEX(CONVERT(CONVERT({0} USING {1}) USING {2})) <> HEX({0})", given,
                             to.charset, from.charset));
}

}  // namespace

void ValueSql::append(std::string& sql, Value value, const Copy& copy) {
  const Type& from = copy.from.type;
  const Type& to = copy.to.type;
  if (!value) {
    sql += "NULL";
  } else if (to.is_number() && is_numeral(*value)) {
    // Bare, since a BIT or YEAR reads a string differently; with an exponent, to be a DOUBLE.
    sql += *value;
    if (to.family == Family::Real && !value->contains('e')) sql += "e0";
  } else if (from.family == Family::Timestamp && to.family == Family::DateTime &&
             !value->starts_with("0000")) {
    if (use_ != Use::Query) start_variable(sql);  // A replica's zone may be another.
    (use_ == Use::Query ? sql : variables_) += wall_clock(*value, copy.key && use_ != Use::Query);
  } else if (to.family == Family::Timestamp && zone_.count() != 0 && !value->starts_with("0000")) {
    sql += fmt::format("{} + INTERVAL {} MINUTE", literal(*value), zone_.count());
  } else if (!from.is_string() || !to.is_string()) {
    append_literal(sql, *value);
  } else if (copy.key && use_ != Use::Query && may_merge_codes(from, to)) {
    sql += recoded_key(*value, from, to);
  } else if (use_ == Use::LargeWrite && !copy.key) {
    start_variable(sql);
    append_typed(variables_, *value, from, Escaping::Least);
  } else {
    append_typed(sql, *value, from);
  }
}

void ValueSql::start_variable(std::string& sql) {
  const std::string name = fmt::format("@v{}", count_++);
  sql += name;
  variables_.append(variables_.empty() ? "SET " : ",").append(name).append(1, '=');
}

std::string guard_sql(Guard guard, std::string_view violations) {
  const int number = std::to_underlying(guard);
  return fmt::format("~{} + {} * ({})", number, number + 1, violations);
}

std::string guarded(std::string_view sql, Guard guard, std::string_view violated) {
  return fmt::format("IF({}, {}, NULL)", guard_sql(guard, violated), sql);
}

std::optional<Guard> failed_guard(const Error& error) {
  const std::string& message = error.origin().message;
  const std::size_t mark = message.find_first_not_of('(', message.find('\'') + 1);
  if (error.code() != code::kOverflow || mark == std::string::npos || message[mark] != '~')
    return std::nullopt;
  // MySQL puts the number in brackets.
  const std::size_t digit = message.find_first_not_of('(', mark + 1);
  const int number = digit == std::string::npos ? -1 : message[digit] - '0';
  if (number < 0 || number > std::to_underlying(Guard::NoTrigger)) return std::nullopt;
  return static_cast<Guard>(number);
}

}  // namespace weeklyd::mysql
