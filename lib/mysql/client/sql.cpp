#include "mysql/client/sql.h"

#include <algorithm>

namespace weeklyd::mysql {

std::string quote_name(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

void append_literal(std::string& sql, std::string_view bytes, std::string_view charset,
                    Escaping escaping) {
  const auto is_special = [escaping](char c) {
    return c == '\'' || c == '\\' ||
           (static_cast<unsigned char>(c) <= '\r' && escaping == Escaping::Full &&
            (c == '\0' || c == '\r' || c == '\n'));
  };
  if (!charset.empty()) sql.append(1, '_').append(charset);
  sql += '\'';
  while (!bytes.empty()) {
    const auto* special = std::ranges::find_if(bytes, is_special);
    sql.append(bytes.begin(), special);
    if (special == bytes.end()) break;
    const char c = *special;
    sql += c == '\''   ? "''"
           : c == '\\' ? R"(\\)"
           : c == '\0' ? R"(\0)"
           : c == '\r' ? R"(\r)"
                       : R"(\n)";
    bytes = {std::next(special), bytes.end()};
  }
  sql += '\'';
}

bool is_numeral(std::string_view text) {
  return !text.empty() && text.front() != '+' && text.find("--") == std::string_view::npos &&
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

std::string literal(std::string_view bytes, std::string_view charset) {
  std::string sql;
  append_literal(sql, bytes, charset);
  return sql;
}

}  // namespace weeklyd::mysql
