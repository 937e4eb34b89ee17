#include "tools/trace/terms.h"

#include <fmt/core.h>
#include <boost/algorithm/hex.hpp>

#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"

namespace weeklyd::trace {
namespace {

Type compared_as(const Column& from, const Column& to) {
  return to.type.is_string() && !from.type.is_string() ? from.type : to.type;
}

/// Bytes that are no text are shown in hexadecimal, and so may be typed so.
std::string from_hex_or_text(const std::string& text) {
  const bool hex = text.starts_with("0x") && text.size() % 2 == 0 &&
                   text.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string::npos;
  return hex ? boost::algorithm::unhex(text.substr(2)) : text;
}

}  // namespace

Wanted::Wanted(const std::string& text, const Column& from, const Column& as)
    : type_(compared_as(from, as)) {
  if (!type_.is_string()) {
    const auto numeral = mysql::Numeral::parse(text);
    if (type_.is_number() && !numeral) return;
    bytes_ = text;
    image_ = mysql::plain_image(text, type_);
    const bool whole = text.find_first_not_of("0123456789") == std::string::npos && text[0] != '0';
    if (whole && from.type.family == Family::Integer) ascii_ = text;
    only_one_spelling_ = !ascii_.empty() && !from.type.declared.contains("zerofill");
  } else if (from.type.family == Family::Text) {
    bytes_ = mysql::from_utf8(text, from.type.charset);
    if (bytes_ == text && mysql::is_ascii(text)) ascii_ = text;
    any_case_ = !ascii_.empty() && !as.case_sensitive();
    only_one_spelling_ = !any_case_;
  } else {
    bytes_ = from_hex_or_text(text);
    only_one_spelling_ = true;
  }
}

bool Wanted::matches(Value value) const {
  if (!value || !bytes_) return false;
  if (only_one_spelling_) return *value == *bytes_;
  return any_case_ ? same_name(*value, *bytes_) : mysql::plain_image(*value, type_) == image_;
}

namespace {

std::expected<std::vector<Origin>, std::string> origins_by_name(
    const std::string& column, const config::Pipeline& pipeline, const config::Queue& queue,
    const Columns& columns, std::span<const mysql::Mapping> mappings) {
  const auto names = [&](const std::string& table, const std::string& name) {
    return same_name(column, name) || same_name(column, table + '.' + name);
  };
  std::vector<Origin> origins;
  std::vector<std::string> known;
  for (std::size_t table = 0; table < mappings.size(); ++table) {
    for (const mysql::Copy& copy : mappings[table].copies) {
      known.push_back(copy.to.name);
      if (!names(mappings[table].table, copy.to.name)) continue;
      if (copy.varies)
        return std::unexpected(fmt::format(
            "{} may get another value at each delivery, so no row can be found by it", column));
      const bool the_queues = !copy.computed && same_name(column, copy.from.name);
      origins.push_back({the_queues ? std::nullopt : std::optional(table), copy});
    }
  }
  // With no destination to ask, the file still tells which columns it renames or computes.
  const auto& tables = pipeline.to.tables;
  const auto by_file = [&](auto test) {
    return mappings.empty() && std::ranges::any_of(tables, test);
  };
  if (by_file([&](const auto& table) {
        return std::ranges::any_of(table.columns.set,
                                   [&](const auto& set) { return names(table.name, set.name); });
      }))
    return std::unexpected(
        fmt::format("{} is computed by the destination, which could not be asked", column));
  for (const bool renamed : {true, false}) {
    if (!origins.empty()) return origins;
    for (std::size_t index = 0; index < columns.size(); ++index) {
      const Column& own = columns[index];
      known.push_back(own.name);
      const auto goes_there = [&](const auto& table) {
        return names(table.name, deliver::target_of(own.name, table.columns));
      };
      if (renamed ? by_file(goes_there) : names(queue.table.name, own.name))
        origins.push_back({std::nullopt, {.index = index, .from = own, .to = own}});
    }
  }
  if (!origins.empty()) return origins;
  std::ranges::sort(known);
  known.erase(std::ranges::unique(known).begin(), known.end());
  return std::unexpected(
      fmt::format("{} has no column {}, and weeklyd writes none of that name; search by {}",
                  queue.table.label(), column, join(known, ", ")));
}

bool can_hold(const Type& type, const std::string& text) {
  if (!type.is_temporal()) return type.is_string() || mysql::Numeral::parse(text);
  const Type finest = Type::parse(type.family == Family::Time ? "time(6)" : "datetime(6)", "");
  return !mysql::silent_change(text, finest, finest);
}

}  // namespace

std::expected<std::vector<Origin>, std::string> origins_of(
    const Term& term, const config::Pipeline& pipeline, const config::Queue& queue,
    const Columns& columns, std::span<const mysql::Mapping> mappings) {
  auto origins = origins_by_name(term.column, pipeline, queue, columns, mappings);
  const auto type_of = [](const Origin& origin) {
    return compared_as(origin.copy.from, origin.copy.to);
  };
  if (!origins || std::ranges::any_of(*origins, [&](const Origin& one) {
        return can_hold(type_of(one), term.value);
      }))
    return origins;
  const Type type = type_of(origins->front());
  return std::unexpected(fmt::format("{} is {}, so its value cannot be '{}'; write it as in {}",
                                     term.column, type.base, term.value,
                                     type.is_number()              ? "12345"
                                     : type.family == Family::Time ? "03:04:05"
                                                                   : "2027-01-02 03:04:05"));
}

}  // namespace weeklyd::trace
