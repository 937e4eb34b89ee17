#include "tools/trace/terms.h"

#include <fmt/core.h>
#include <boost/algorithm/hex.hpp>

#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"

namespace weeklyd::trace {
namespace {

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

/// Bytes that are no text are shown in hexadecimal, and so may be typed so.
std::string from_hex_or_text(const std::string& text) {
  const bool hex = text.starts_with("0x") && text.size() % 2 == 0 &&
                   text.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string::npos;
  return hex ? boost::algorithm::unhex(text.substr(2)) : text;
}

}  // namespace

Wanted::Wanted(const std::string& text, const Column& from, const Column& as)
    : type_(as.type.is_string() && !from.type.is_string() ? from.type : as.type) {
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
    if (bytes_ == text && is_ascii(text)) ascii_ = text;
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

std::expected<std::vector<Origin>, std::string> origins_of(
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
  return std::unexpected(fmt::format("{} has no column {}, and weeklyd writes none of that name{}",
                                     queue.table.label(), column, did_you_mean(column, known, "")));
}

}  // namespace weeklyd::trace
