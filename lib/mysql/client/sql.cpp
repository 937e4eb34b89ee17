#include "mysql/client/sql.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"

namespace weeklyd::mysql {

std::string quote_name(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

void append_literal(std::string& sql, std::string_view bytes, std::string_view charset,
                    Escaping escaping) {
  if (!charset.empty()) sql.append(1, '_').append(charset);
  const std::size_t start = sql.size();
  const bool full = escaping == Escaping::Full;
  sql.resize_and_overwrite(start + 2 * bytes.size() + 2, [&](char* text, std::size_t) {
    std::size_t end = start;
    text[end++] = '\'';
    for (char c : bytes) {
      if (c == '\'' || c == '\\') {
        text[end++] = c;
      } else if (static_cast<unsigned char>(c) <= '\r' && full &&
                 (c == '\0' || c == '\r' || c == '\n')) {
        text[end++] = '\\';
        c = c == '\0' ? '0' : c == '\r' ? 'r' : 'n';
      }
      text[end++] = c;
    }
    text[end++] = '\'';
    return end;
  });
}

bool is_numeral(std::string_view text) {
  return !text.empty() && text.front() != '+' && !text.contains("--") &&
         std::ranges::all_of(text, [](char c) {
           return (c >= '0' && c <= '9') || c == '-' || c == '.' || c == 'e' || c == '+';
         });
}

void append_typed(std::string& sql, std::string_view value, const Type& type, Escaping escaping) {
  if (type.is_number() && is_numeral(value)) {
    sql += value;
    return;
  }
  // Not every server knows utf8mb3 by that name, and its text is utf8mb4 too.
  const std::string_view charset = type.charset;
  append_literal(sql, value,
                 type.family == Family::Bytes ? "binary"
                 : charset == "utf8mb3"       ? "utf8mb4"
                                              : charset,
                 escaping);
}

std::string exactly(const std::string& sql, const Type& type) {
  // A FLOAT is shown with six digits, and a FLOAT(M,D) with D decimals; as a DOUBLE it is whole.
  // A sum would drop the sign of a zero.
  if (type.family == Family::Real) return fmt::format("CONCAT({} * 1e0)", sql);
  if (type.base == "bit") return fmt::format("({} + 0)", sql);
  // These are stored in one form and shown in another.
  if (type.base == "json" || type.base == "uuid" || type.base.starts_with("inet"))
    return fmt::format("CONCAT({})", sql);
  return sql;
}

std::optional<std::chrono::local_time<std::chrono::microseconds>> parse_datetime(
    std::string_view text) {
  namespace chrono = std::chrono;
  constexpr std::string_view kForm = "0000-00-00 00:00:00.000000";
  const auto fits = [](char c, char form) {
    return form == '0' ? c >= '0' && c <= '9' : c == form;
  };
  if (text.size() < 19 || !std::ranges::equal(text, kForm.substr(0, text.size()), fits))
    return std::nullopt;
  const auto field = [text](std::size_t first, std::size_t digits) {
    int number = 0;
    for (std::size_t at = first; at < first + digits; ++at)
      number = 10 * number + (at < text.size() ? text[at] - '0' : 0);
    return number;
  };
  const chrono::year_month_day date = chrono::year(field(0, 4)) / field(5, 2) / field(8, 2);
  if (!date.ok() || field(11, 2) > 23 || field(14, 2) > 59 || field(17, 2) > 59)
    return std::nullopt;
  return chrono::local_days(date) + chrono::hours(field(11, 2)) + chrono::minutes(field(14, 2)) +
         chrono::seconds(field(17, 2)) + chrono::microseconds(field(20, 6));
}

std::string one_of_sql(std::span<const std::string> columns, std::size_t rows,
                       const std::function<void(std::string& sql, std::size_t row,
                                                std::size_t column)>& append_value) {
  // Not every server looks up the keys of an IN with several columns.
  const bool single = columns.size() == 1;
  std::string sql = single ? columns[0] + " IN (" : "(";
  for (std::size_t row = 0; row < rows; ++row) {
    if (row > 0) sql += single ? "," : " OR ";
    for (std::size_t column = 0; column < columns.size(); ++column) {
      if (!single) sql.append(column == 0 ? "" : " AND ").append(columns[column]).append(1, '=');
      append_value(sql, row, column);
    }
  }
  return sql += ')';
}

std::string describe_value(const std::string& name, Value value, const Type& type) {
  constexpr std::size_t kLongest = 200;
  const std::string_view bytes = value.value_or("NULL");
  const std::string text = to_utf8(bytes, type.charset).value_or(std::string(bytes));
  return fmt::format("{0}={1}{2}{3}{1}", printable(name), value && type.is_string() ? "'" : "",
                     printable(text.substr(0, kLongest)), text.size() > kLongest ? "..." : "");
}

std::string literal(std::string_view bytes, std::string_view charset) {
  std::string sql;
  append_literal(sql, bytes, charset);
  return sql;
}

}  // namespace weeklyd::mysql
