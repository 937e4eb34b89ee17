#include "mysql/destination/misfits.h"

#include <algorithm>

#include "mysql/client/sql.h"
#include "mysql/destination/fit.h"

namespace weeklyd::mysql {
namespace {

constexpr unsigned kNull = 1048;
constexpr unsigned kOutOfRange = 1264;
constexpr unsigned kWrongCharacter = 1366;
constexpr unsigned kTooLong = 1406;

bool out_of_range(std::string_view value, const Type& to) {
  if (!to.base.ends_with("int")) return false;
  const bool negative = value.starts_with('-');
  const auto size = parse_number<std::uint64_t>(value.substr(negative ? 1 : 0));
  if (!size || *size == 0) return false;
  const std::uint64_t largest = ~std::uint64_t{0} >> (64 - to.size + (to.is_unsigned ? 0 : 1));
  return negative ? to.is_unsigned || *size - 1 > largest : *size > largest;
}

/// 0 if the value fits, or if only the server can tell.
unsigned code_for(std::string_view value, const Type& from, const Type& to) {
  if (to.family == Family::Integer) return out_of_range(value, to) ? kOutOfRange : 0;
  if (!from.is_string() || !to.members.empty()) return 0;
  if (to.base == "varbinary" || to.base.ends_with("blob"))
    return value.size() > to.size ? kTooLong : 0;
  if (!from.charset.starts_with("utf8") || !to.charset.starts_with("utf8")) return 0;
  const auto starts_four_bytes = [](char c) { return static_cast<unsigned char>(c) >= 0xf0; };
  if (to.charset != "utf8mb4" && std::ranges::any_of(value, starts_four_bytes))
    return kWrongCharacter;
  // White space at the end would be cut off without an error.
  value = value.substr(0, value.find_last_not_of(" \t\n\v\f\r") + 1);
  const bool too_long = value.size() > to.size && (!to.sized_in_characters() ||
                                                   character_count(value, from.charset) > to.size);
  return too_long ? kTooLong : 0;
}

}  // namespace

Misfits::Misfits(const Statements& statements) : statements_(&statements) {
  for (const std::size_t index : statements.order()) {
    const Copy& copy = statements.mapping().copies[index];
    if (narrower(copy.from.type, copy.to.type) || (copy.from.nullable && !copy.to.nullable))
      watched_.push_back(index);
  }
}

std::optional<Misfits::Misfit> Misfits::find(Rows rows) const {
  if (watched_.empty() || statements_->deletes(rows, 0)) return std::nullopt;
  for (const std::size_t index : watched_) {
    const Copy& copy = statements_->mapping().copies[index];
    const Value value = rows.value(0, copy.index);
    const unsigned code = value              ? code_for(*value, copy.from.type, copy.to.type)
                          : copy.to.nullable ? 0
                                             : kNull;
    if (code != 0) return Misfit{index, code};
  }
  return std::nullopt;
}

const Error* Misfits::reason(Misfit misfit) const {
  const auto found = reasons_.find(misfit);
  return found == reasons_.end() ? nullptr : &found->second;
}

void Misfits::learn(Misfit misfit, const Error& error) {
  // A trigger may replace a NULL, and the error for a character quotes it.
  const bool always_the_same = misfit.code == kOutOfRange || misfit.code == kTooLong;
  if (always_the_same && error.code() == misfit.code &&
      names_column(error, statements_->mapping().copies[misfit.copy].to.name))
    reasons_.emplace(misfit, error);
}

void Misfits::unlearn(Misfit misfit) { std::erase(watched_, misfit.copy); }

bool names_column(const Error& error, const std::string& name) {
  const std::string& message = error.origin().message;
  return message.contains("olumn '" + name + "'") || message.contains(".`" + name + "` at row");
}

}  // namespace weeklyd::mysql
