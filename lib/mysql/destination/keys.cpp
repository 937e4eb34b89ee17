// The destination's key, as the rows of a Writer have it.

#include "mysql/destination/writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/units.h"
#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"

namespace weeklyd::mysql {
namespace {

/// The same for all the spellings that a value has had, as its column's type changed.
std::string plain_image(std::string_view value, const Type& type) {
  if (const auto number = type.is_number() ? Numeral::parse(value) : std::nullopt)
    return fmt::format("{}{}e{}", value.starts_with('-') ? "-" : "", number->digits,
                       number->exponent);
  if (type.is_temporal()) value = value.substr(0, value.find_last_not_of("0.: ") + 1);
  return std::string(value);
}

/// What the column's collation compares, for each row.
std::vector<std::string> weights(Connection& connection, const Copy& copy, Rows rows) {
  const std::string collation = copy.to.portable_collation();
  const auto collated = [&](std::string_view sql) {
    return fmt::format("CONVERT({} USING {}) COLLATE {}", sql,
                       collation.substr(0, collation.find('_')), collation);
  };
  const bool pads =
      connection.row(fmt::format("SELECT {} = {}", collated("'a'"), collated("'a '"))).number() ==
      1;
  std::vector<std::string> found;
  const std::size_t limit = std::min(connection.statement_limit() / 2, kMiB);
  while (found.size() < rows.size()) {
    std::string sql;
    for (std::size_t row = found.size(); row < rows.size() && sql.size() < limit; ++row) {
      // No key is longer, and a row that was refused may not fit a packet.
      constexpr std::size_t kLongestKey = 12'288;
      constexpr std::size_t kColumnsEach = 250;
      std::string value;
      append_typed(value, rows.value(row, copy.index).value_or("").substr(0, kLongestKey),
                   copy.from.type);
      sql += sql.empty() ? "SELECT " : row % kColumnsEach == 0 ? ";SELECT " : ",";
      sql += fmt::format("WEIGHT_STRING({}({})) w", pads ? "RTRIM" : "", collated(value));
    }
    for (const Result& result : connection.run(sql)) {
      const Record& answer = result.rows.at(0);
      for (std::size_t i = 0; i < answer.values.size(); ++i) found.push_back(answer.text(i));
    }
  }
  return found;
}

}  // namespace

std::string Writer::describe_key(Rows rows) const {
  std::vector<std::string> parts;
  for (const Copy& copy : statements_.mapping().copies) {
    if (!copy.key) continue;
    const Value value = rows.value(0, copy.index);
    const std::string_view bytes = value.value_or("NULL");
    const std::string text = to_utf8(bytes, copy.from.type.charset).value_or(std::string(bytes));
    parts.push_back(fmt::format("{0}={1}{2}{1}", copy.from.name,
                                value && copy.from.type.is_string() ? "'" : "",
                                printable(text.substr(0, 200))));
  }
  return join(parts, ", ");
}

std::vector<deliver::Key> Writer::keys(Rows rows) {
  std::vector<deliver::Key> keys(rows.size());
  for (const Copy& copy : statements_.mapping().copies) {
    if (!copy.key || rows.empty()) continue;
    const std::vector<std::string> texts =
        copy.to.collation.empty() ? std::vector<std::string>() : weights(connection_, copy, rows);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::string_view value = rows.value(row, copy.index).value_or("");
      const std::string part = texts.empty() ? plain_image(value, copy.to.type) : texts[row];
      keys[row].image += fmt::format("{}:{}", part.size(), part);
      if (copy.merges_keys())
        keys[row].spelling = 31 * keys[row].spelling + std::hash<std::string_view>()(value);
    }
  }
  return keys;
}

std::string Writer::renumbering(const std::string& queue_table, const Columns& columns) {
  const Mapping& mapping = statements_.mapping();
  const Copy& counter = mapping.copies.at(mapping.counted_key.value());
  const std::uint64_t highest =
      connection_
          .row(fmt::format("SELECT MAX({}{}) FROM {}", quote_name(counter.to.name),
                           counter.to.type.base.ends_with("int") ? "" : " DIV 1",
                           quote_name(mapping.table)))
          .number();
  std::string kept;
  for (const Column& column : columns) {
    if (column.extra.find("on update") != std::string::npos)
      kept += fmt::format(", {0} = {0}", quote_name(column.name));
  }
  return fmt::format(
      "LOCK TABLES {0} WRITE; UPDATE {0} SET {1} = {1} + {2}{4} ORDER BY {1} DESC; ALTER TABLE {0} "
      "AUTO_INCREMENT = {3}; UNLOCK TABLES;",
      quote_name(queue_table), quote_name(counter.from.name), highest, highest + 1, kept);
}

}  // namespace weeklyd::mysql
