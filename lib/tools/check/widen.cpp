#include "tools/check/parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"

namespace weeklyd::check {
namespace {

using Declarations = std::vector<std::string>;

Declarations wider_numbers(const Type& type, const Type& wanted) {
  if (type.declared.contains("zerofill")) return {};
  if (type.family == Family::Decimal && wanted.scale) {
    Declarations decimals;
    const unsigned scale = std::max(*wanted.scale, type.scale.value_or(0));
    for (auto digits = std::max<std::uint64_t>(type.size, scale); digits <= 65 && scale <= 30;
         ++digits)
      decimals.push_back(fmt::format("decimal({},{})", digits, scale));
    return decimals;
  }
  if (!type.base.ends_with("int")) return {};
  const std::string_view sign = type.is_unsigned && wanted.is_unsigned ? " unsigned" : "";
  Declarations integers;
  for (const char* base : {"tinyint", "smallint", "mediumint", "int", "bigint"})
    integers.push_back(fmt::format("{}{}", base, sign));
  return integers;
}

/// New members go last, since the server stores a member by its position.
Declarations more_members(const Type& type, const Type& wanted) {
  if (wanted.base != type.base) return {};
  std::string list = type.declared.substr(0, type.declared.rfind(')'));
  for (const std::string& member : wanted.members) {
    if (!std::ranges::contains(type.members, member)) list += ',' + mysql::literal(member);
  }
  return {list + ')'};
}

Declarations longer_strings(const Type& type, const Type& wanted) {
  const bool text = type.family == Family::Text;
  const std::string suffix = text ? "text" : "blob";
  if (!type.sized_in_characters() && type.base != "varbinary" && !type.base.ends_with(suffix))
    return {};
  Declarations strings;
  // A longer one may not fit a row, and a lax server would then make it something else.
  constexpr std::uint64_t kLongestInRow = 4000;
  const std::uint64_t size =
      std::max(type.size, wanted.size * (!text && wanted.sized_in_characters()
                                             ? mysql::widest_character(wanted.charset)
                                             : 1));
  if (!type.base.ends_with(suffix) && wanted.is_string() && size <= kLongestInRow) {
    if (type.base == "char")
      strings.push_back(fmt::format("char({})", std::min<std::uint64_t>(size, 255)));
    strings.push_back(fmt::format("{}({})", text ? "varchar" : "varbinary", size));
  }
  for (const char* prefix : {"", "medium", "long"}) strings.push_back(prefix + suffix);
  return strings;
}

Declarations candidates(const Type& type, const Type& wanted) {
  if (type.is_number()) return wider_numbers(type, wanted);
  if (!type.members.empty()) return more_members(type, wanted);
  if (type.is_string()) return longer_strings(type, wanted);
  // MySQL copies a TIMESTAMP through the session's zone, which moves an hour that comes twice.
  if (type.family == Family::Timestamp || type.family == Family::Date || !wanted.is_temporal())
    return {};
  return {fmt::format("{}({})", type.base, std::max(type.scale, wanted.scale).value_or(0))};
}

/// `column` in utf8mb4. Other character sets have bytes that Unicode lacks, or spells alike.
std::optional<Column> recoded(Column column, bool in_unique_key) {
  const std::string& charset = column.type.charset;
  const std::string rules = column.collation.substr(column.collation.find('_') + 1);
  const bool same_rules =
      rules == "bin" || (charset == "utf8mb3" && (rules == "general_ci" || rules == "unicode_ci"));
  // Under other rules, two keys or two members may be one.
  const bool distinct = in_unique_key || !column.type.members.empty();
  if ((charset != "utf8mb3" && charset != "latin1") || (distinct && !same_rules))
    return std::nullopt;
  if (same_rules) column.collation = "utf8mb4_" + rules;
  column.type.charset = "utf8mb4";
  return column;
}

}  // namespace

std::optional<Column> widen(Column column, const Type& wanted, bool in_unique_key) {
  const Type present = column.type;
  for (auto form : {std::optional(column), recoded(column, in_unique_key)}) {
    if (!form) break;
    const std::string charset = form->type.charset;
    for (const std::string& declared : candidates(present, wanted)) {
      form->type = Type::parse(declared, charset);
      // A key cannot be on the whole of a TEXT or a BLOB.
      const bool keyless = declared.ends_with("text") || declared.ends_with("blob");
      if (!mysql::narrower(wanted, form->type) && !mysql::narrower(present, form->type) &&
          !(keyless && in_unique_key)) {
        return form;
      }
    }
  }
  return std::nullopt;
}

}  // namespace weeklyd::check
