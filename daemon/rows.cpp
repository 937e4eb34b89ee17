#include "rows.h"

#include <fmt/format.h>
#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "core/text.h"
#include "core/units.h"
#include "mysql/client/sql.h"

namespace weeklyd::cli {

Json json_of(Rows rows) {
  Json row = Json::object();
  for (std::size_t i = 0; i < rows.columns().size(); ++i) {
    const Column& column = rows.columns()[i];
    Json& cell = row[column.name];
    const Value value = rows.value(0, i);
    if (!value) continue;
    const auto text =
        mysql::to_utf8(*value, column.type.charset.empty() ? "utf8mb4" : column.type.charset);
    cell = text ? Json(*text) : Json{{"hex", boost::algorithm::hex_lower(std::string(*value))}};
  }
  return row;
}

std::string outline_of(const Json& row, bool whole) {
  std::vector<std::string> parts;
  for (const auto& [name, cell] : row.items()) {
    const std::string value = cell.is_null()     ? "NULL"
                              : cell.is_string() ? cell.get<std::string>()
                                                 : "0x" + cell["hex"].get<std::string>();
    const std::string start = whole ? value : fmt::format("{:.100}", value);
    const bool plain = !cell.is_string() || parse_number<double>(value);
    parts.push_back(fmt::format("{0}={1}{2}{1}{3}", name, plain ? "" : "'", start,
                                start.size() < value.size() ? "..." : ""));
  }
  // Double quotes need no escape here, and JSON is easier to read and copy without.
  return boost::replace_all_copy(printable(join(parts, " ")), "\\\"", "\"");
}

Json json_of(std::optional<UnixTime> time) {
  if (!time) return {};
  const std::string text = format_time(*time);
  return text.substr(0, 10) + 'T' + text.substr(11, 8) + 'Z';
}

std::string dump(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace weeklyd::cli
