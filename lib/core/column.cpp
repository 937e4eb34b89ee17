#include "core/column.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/text.h"

namespace weeklyd {
namespace {

struct KnownType {
  std::string_view base;
  Family family;
  std::uint64_t size;  ///< 0 if the declaration gives it.
};

constexpr std::uint64_t kLong = 0xffffffff;

// Any other type, such as a geometry, is opaque bytes.
constexpr auto kKnownTypes = std::to_array<KnownType>({
    {"tinyint", Family::Integer, 8},
    {"smallint", Family::Integer, 16},
    {"mediumint", Family::Integer, 24},
    {"int", Family::Integer, 32},
    {"bigint", Family::Integer, 64},
    {"bit", Family::Integer, 0},
    {"year", Family::Integer, 12},
    {"decimal", Family::Decimal, 0},
    {"float", Family::Real, 32},
    {"double", Family::Real, 64},
    {"date", Family::Date, 0},
    {"datetime", Family::DateTime, 0},
    {"timestamp", Family::Timestamp, 0},
    {"time", Family::Time, 0},
    {"char", Family::Text, 0},
    {"varchar", Family::Text, 0},
    {"tinytext", Family::Text, 0xff},
    {"text", Family::Text, 0xffff},
    {"mediumtext", Family::Text, 0xffffff},
    {"longtext", Family::Text, kLong},
    {"json", Family::Text, kLong},
    {"enum", Family::Text, 0xff},
    {"set", Family::Text, 0xffff},
    {"uuid", Family::Text, 36},
    {"inet4", Family::Text, 15},
    {"inet6", Family::Text, 45},
    {"binary", Family::Bytes, 0},
    {"varbinary", Family::Bytes, 0},
    {"tinyblob", Family::Bytes, 0xff},
    {"blob", Family::Bytes, 0xffff},
    {"mediumblob", Family::Bytes, 0xffffff},
});

/// The strings of "'a','it''s'".
std::vector<std::string> parse_members(std::string_view list) {
  std::vector<std::string> members;
  bool inside = false;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (inside && (list.substr(i, 2) == "''" || (list[i] == '\\' && i + 1 < list.size()))) {
      const char c = list[++i];
      members.back() += c == 'n' ? '\n' : c == 'r' ? '\r' : c == '0' ? '\0' : c;
    } else if (list[i] == '\'') {
      inside = !inside;
      if (inside) members.emplace_back();
    } else if (inside) {
      members.back() += list[i];
    }
  }
  return members;
}

}  // namespace

Type Type::parse(std::string_view declared, std::string_view charset) {
  if (charset.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") != std::string_view::npos) {
    throw std::invalid_argument("not the name of a character set");
  }
  Type type{.declared = std::string(declared),
            .base = std::string(declared.substr(0, declared.find_first_of("( "))),
            .size = kLong};
  if (const auto* known = std::ranges::find(kKnownTypes, type.base, &KnownType::base);
      known != kKnownTypes.end()) {
    type.family = known->family;
    type.size = known->size;
  }

  std::string_view arguments = declared.substr(type.base.size());
  arguments = arguments.starts_with('(') ? arguments.substr(1, arguments.rfind(')') - 1) : "";
  const std::size_t comma = arguments.find(',');
  const unsigned first = parse_number<unsigned>(arguments.substr(0, comma)).value_or(0);

  if (type.size == 0) type.size = first;
  if (type.is_temporal()) type.scale = first;
  if (type.family == Family::Integer) type.scale = 0;
  if (type.is_number()) {
    if (comma != std::string_view::npos)
      type.scale = parse_number<unsigned>(arguments.substr(comma + 1));
    type.is_unsigned = type.base == "bit" || type.base == "year" || declared.contains("unsigned");
  }
  if (type.family == Family::Text) {
    type.charset = charset.empty() ? "utf8mb4" : charset == "utf8" ? "utf8mb3" : charset;
    type.members = parse_members(arguments);
  }
  return type;
}

std::optional<std::size_t> find_column(std::span<const Column> columns, std::string_view name) {
  const auto found = std::ranges::find_if(
      columns, [name](const Column& column) { return same_name(column.name, name); });
  if (found == columns.end()) return std::nullopt;
  return found - columns.begin();
}

std::string did_you_mean_column(std::span<const Column> columns, std::string_view name) {
  std::vector<std::string> names;
  for (const Column& column : columns) names.push_back(column.name);
  return did_you_mean(name, names, "");
}

bool is_older(Value a, Value b, const Type& type) {
  if (!a || !b) return b.has_value();
  if (type.is_number()) {
    return std::strtold(std::string(*a).c_str(), nullptr) <
           std::strtold(std::string(*b).c_str(), nullptr);
  }
  const auto padded = [](std::string_view time) {
    return fmt::format("{:0<26}", time.size() == 19 ? std::string(time) + '.' : std::string(time));
  };
  return padded(*a) < padded(*b);
}

}  // namespace weeklyd
