// The destination's key, as the rows of a Writer have it.

#include "mysql/destination/writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/row_format.h"
#include "core/units.h"
#include "deliver/refusals/splitter.h"
#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"

namespace weeklyd::mysql {
namespace {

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

Routing Writer::route(Rows rows) {
  Routing routing = layout_.route(rows);
  if (layout_.plain()) return routing;
  head_ = {md5(encode_rows(rows.take(1))), "no key, since it goes to no table"};
  for (std::size_t table = plan_.tables.size(); table-- > 0;) {
    if (const Rows row = routing.in(table, 0); !row.empty())
      head_.second = fmt::format("{} in {}", key_in(table, row), plan_.tables[table].name);
  }
  return routing;
}

std::string Writer::describe_key(Rows rows) const {
  if (layout_.plain()) return key_in(0, rows);
  return head_.first == md5(encode_rows(rows.take(1))) ? head_.second : "no key yet";
}

std::string Writer::key_in(std::size_t table, Rows row) const {
  std::vector<std::string> parts;
  for (const Copy& copy : statements(table).mapping().copies) {
    if (copy.key)
      parts.push_back(describe_value(copy.from.name, row.value(0, copy.index), copy.from.type));
  }
  return join(parts, ", ");
}

std::vector<deliver::Key> Writer::keys(std::size_t table, Rows rows) {
  std::vector<deliver::Key> keys(rows.size());
  for (const Copy& copy : statements(table).mapping().copies) {
    if (!copy.key || rows.empty()) continue;
    const std::vector<std::string> texts =
        copy.to.collation.empty() ? std::vector<std::string>() : weights(connection_, copy, rows);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::string_view value = rows.value(row, copy.index).value_or("");
      const std::string part = texts.empty() ? plain_image(value, copy.to.type) : texts[row];
      keys[row].image +=
          rows.value(row, copy.index) ? fmt::format("{}:{}", part.size(), part) : "-";
      if (copy.merges_keys())
        keys[row].spelling = 31 * keys[row].spelling + std::hash<std::string_view>()(value);
    }
  }
  return keys;
}

std::vector<bool> Writer::find_rivals(std::size_t table, Rows rows, deliver::Rival kind) {
  const Statements& statements = this->statements(table);
  std::vector<bool> found;
  deliver::Splitter splitter(rows.size());
  while (found.size() < rows.size()) {
    const Rows some = rows.drop(found.size()).take(std::min<std::size_t>(splitter.next(), 200));
    std::string sql;
    for (std::size_t row = 0; row < some.size(); ++row) {
      // A row that cannot be written has no rival.
      sql +=
          (statements.objection(some, row) ? "DO 0" : statements.find_rival(some, row, kind)) + ';';
    }
    try {
      for (const Result& result : connection_.run(sql)) found.push_back(!result.rows.empty());
      splitter.accepted(some.size());
    } catch (const Error& error) {
      if (!error.is_about_a_key()) throw;
      splitter.refused(some.size());
      if (some.size() == 1) found.push_back(false);
    }
  }
  return found;
}

std::string Writer::renumbering(const std::string& queue_table, const Columns& columns) {
  std::string name;
  std::uint64_t highest = 0;
  for (const Mapping& mapping : layout_.mappings()) {
    if (!mapping.counted_key) continue;
    const Copy& counter = mapping.copies.at(*mapping.counted_key);
    if (counter.computed) return "";
    name = counter.from.name;
    const Record found = connection_.row(fmt::format(
        "SELECT MAX({}{}) FROM {}", quote_name(counter.to.name),
        counter.to.type.base.ends_with("int") ? "" : " DIV 1", quote_name(mapping.table)));
    highest = std::max(highest, found.number());
  }
  return fmt::format(
      "LOCK TABLES {0} WRITE; UPDATE {0} SET {1} = {1} + {2}{4} ORDER BY {1} DESC; ALTER TABLE {0} "
      "AUTO_INCREMENT = {3}; UNLOCK TABLES;",
      quote_name(queue_table), quote_name(name), highest, highest + 1, keep_times_sql(columns));
}

}  // namespace weeklyd::mysql
