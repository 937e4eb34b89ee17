#include "tools/correction.h"

#include <fmt/core.h>

#include <cmath>

#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"

namespace weeklyd::operate {
namespace {

bool in_range(std::string_view text, const Type& type) {
  if (text.starts_with('-') && type.is_unsigned) return false;
  const auto number = parse_number<long double>(text);
  if (!number || type.family == Family::Real) return number.has_value();
  if (type.family == Family::Decimal) {
    const mysql::Numeral numeral = mysql::Numeral::parse(text).value();
    return std::ssize(numeral.digits) + numeral.exponent <=
           static_cast<long>(type.size - type.scale.value_or(0));
  }
  const long double limit =
      std::ldexp(1.0L, static_cast<int>(type.size) - (type.is_unsigned ? 0 : 1));
  return *number >= -limit && *number < limit;
}

std::string unknown_column(const std::string& name, const deliver::Shape& queue,
                           const config::ColumnRules& rules) {
  const Column* source = deliver::successor_of(name, queue.columns, rules);
  std::vector<std::string> names;
  for (const Column& column : queue.columns) names.push_back(column.name);
  return fmt::format(
      "the queue has no column {}; {}", name,
      source != nullptr ? "its name there is " + source->name : "it has " + join(names, ", "));
}

}  // namespace

std::optional<std::string> Corrector::encode(const std::string& text, const std::string& charset) {
  if (!mysql::to_utf8(text, "utf8mb4")) return std::nullopt;
  if (charset == "utf8mb4") return text;
  if (const auto known = encoded_.find({text, charset}); known != encoded_.end())
    return known->second;
  const auto connection = target_.connect_to_read();
  const std::string utf8 = connection->is_mysql_5_1() ? "utf8" : "utf8mb4";
  const std::string converted = fmt::format("CONVERT({} USING {})", mysql::literal(text, utf8),
                                            charset == "utf8mb3" ? "utf8" : charset);
  const mysql::Record answer =
      connection->row(fmt::format("SELECT {0}, CONVERT({0} USING {1})", converted, utf8));
  return encoded_[{text, charset}] = answer.text(1) == text ? answer.values.at(0) : std::nullopt;
}

std::expected<std::string, std::string_view> Corrector::stored_form(const std::string& text,
                                                                    const Type& type) {
  if (const auto change = mysql::silent_change(text, Type::parse("longtext", "utf8mb4"), type))
    return std::unexpected(*change);
  if (type.is_number() && !in_range(text, type)) return std::unexpected("is out of range");
  if (!type.is_string()) {
    const bool lacks_time = type.is_temporal() && type.family != Family::Date &&
                            type.family != Family::Time && !text.contains(' ');
    return lacks_time ? text + " 00:00:00" : text;
  }
  const auto bytes = type.family == Family::Text ? encode(text, type.charset) : text;
  if (!bytes) return std::unexpected("is not text that the column's character set has");
  const std::size_t size =
      type.sized_in_characters() ? mysql::character_count(*bytes, type.charset) : bytes->size();
  if (size > type.size && type.members.empty()) return std::unexpected("is too long");
  return *bytes;
}

RowBuffer Corrector::operator()(Rows row, const deliver::Shape& queue) {
  const config::ColumnRules& rules = target_.pipeline.columns;
  Columns columns = row.columns();
  const Columns renamed = queue.as_stored(columns, rules).columns;
  std::vector<std::optional<std::string>> values;
  for (std::size_t i = 0; i < columns.size(); ++i) values.emplace_back(row.value(0, i));

  for (const auto& [name, text] : corrections_) {
    const auto present = find_column(queue.columns, name);
    const std::size_t index = find_column(renamed, name).value_or(columns.size());
    if (index == columns.size()) {
      if (!present) throw std::runtime_error(unknown_column(name, queue, rules));
      columns.push_back(queue.columns[*present]);
      values.emplace_back();
    }
    values[index].reset();
    if (!text) continue;
    if (present) columns[index].type = queue.columns[*present].type;  // It may have been widened.
    const Type& type = columns[index].type;
    const auto bytes = stored_form(*text, type);
    if (!bytes)
      throw std::invalid_argument(
          fmt::format("the new value for column {} ({}) {}", name, type.declared, bytes.error()));
    values[index] = *bytes;
  }
  RowBuffer corrected(std::make_shared<const Columns>(std::move(columns)));
  corrected.append(std::vector<Value>(values.begin(), values.end()));
  return corrected;
}

}  // namespace weeklyd::operate
