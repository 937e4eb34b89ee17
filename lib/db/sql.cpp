#include "db/sql.h"

#include <algorithm>

namespace weeklyd::db {

std::string quote_name(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

// Only the quote and the backslash are doubled. The client library also escapes NUL and line ends,
// which would push a large binary value that fits the server's packet limit over it.
void append_literal(std::string& sql, std::string_view bytes, std::string_view charset) {
  if (!charset.empty()) sql.append(1, '_').append(charset);
  sql += '\'';
  while (!bytes.empty()) {
    const auto* special =
        std::ranges::find_if(bytes, [](char c) { return c == '\'' || c == '\\'; });
    sql.append(bytes.begin(), special);
    if (special == bytes.end()) break;
    sql.append(2, *special);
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

void append_typed(std::string& sql, std::string_view value, const Type& type) {
  if (type.is_number() && is_numeral(value)) {
    sql += value;
    return;
  }
  // Not every server knows utf8mb3 by that name, and its text is utf8mb4 too.
  const std::string_view charset = type.charset;
  append_literal(sql, value,
                 type.family == Family::Bytes ? "binary"
                 : charset == "utf8mb3"       ? "utf8mb4"
                                              : charset);
}

std::string literal(std::string_view bytes, std::string_view charset) {
  std::string sql;
  append_literal(sql, bytes, charset);
  return sql;
}

}  // namespace weeklyd::db
