#include "mysql/destination/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

using Change = std::optional<std::string_view>;

constexpr std::string_view kRounded = "would be rounded";

/// The decimal digits before the point that the type's largest value has.
double whole_digits(const Type& type) {
  if (type.family == Family::Decimal)
    return static_cast<double>(type.size - type.scale.value_or(0));
  return static_cast<double>(type.size - (type.is_unsigned ? 0 : 1)) * std::log10(2);
}

bool narrower_number(const Type& from, const Type& to) {
  if (!from.is_number() || (to.is_unsigned && !from.is_unsigned)) return true;
  if (to.base == "year") return from.base != "year";
  if (to.family == Family::Real) {
    if (to.scale) return true;
    if (from.family == Family::Real) return to.size < from.size;
    return whole_digits(from) + from.scale.value_or(0) > (to.size == 32 ? 6 : 15);
  }
  return from.family == Family::Real || to.scale < from.scale ||
         whole_digits(to) < whole_digits(from);
}

bool narrower_time(const Type& from, const Type& to) {
  if (!from.is_temporal() || to.scale < from.scale) return true;
  if (from.family == to.family) return false;
  return to.family != Family::DateTime || from.family == Family::Time;
}

bool holds_all_of(const std::string& to, const std::string& from) {
  return to == from || from == "ascii" || to == "utf8mb4" || to == "utf16" || to == "utf32" ||
         (to == "utf8mb3" && widest_character(from) < 4);
}

/// A SET spells its members in its own order.
bool has_members_of(const Type& from, const Type& to) {
  auto next = to.members.begin();
  return from.base == to.base && std::ranges::all_of(from.members, [&](const std::string& member) {
           next = std::find(to.base == "set" ? next : to.members.begin(), to.members.end(), member);
           return next != to.members.end();
         });
}

bool narrower_string(const Type& from, const Type& to) {
  if (!to.members.empty())
    return !has_members_of(from, to) || !holds_all_of(to.charset, from.charset);
  if (to.base == "binary" || to.base == "uuid") return true;
  // The longest number or time, as text, is a DECIMAL with its sign and point.
  if (!from.is_string()) return to.size < (from.family == Family::Decimal ? from.size + 2 : 26);
  if (to.family == Family::Text &&
      (from.family == Family::Bytes || !holds_all_of(to.charset, from.charset))) {
    return true;
  }
  if (to.base == "char" && from.base != "char") return true;
  if (to.sized_in_characters()) return to.size < from.size;
  const bool recoded = to.family == Family::Text && to.charset != from.charset;
  const bool grows = from.sized_in_characters() || recoded;
  return to.size < from.size * (grows ? widest_character(recoded ? to.charset : from.charset) : 1);
}

template <typename Real>
bool survives_as(std::string_view value, const Numeral& number, const Type& from) {
  // A binary fraction must keep its bits; a decimal one must read back with the same digits.
  if (from.family == Family::Real) {
    const double exact = parse_number<double>(value).value_or(0);
    return static_cast<double>(static_cast<Real>(exact)) == exact;
  }
  const auto stored = parse_number<Real>(value);
  return stored && Numeral::parse(fmt::format("{}", *stored)) == number;
}

Change number_change(std::string_view value, const Type& from, const Type& to) {
  const auto number = Numeral::parse(value);
  if (!number) return "is not a number";
  if (!from.is_number()) {
    const std::string_view digits = value.substr(value.starts_with('-') ? 1 : 0);
    if (digits.find_first_of("eE") != std::string_view::npos || digits.starts_with('.') ||
        (digits.starts_with('0') && digits.size() > 1 && digits[1] != '.')) {
      return "would be respelt as a number";
    }
  }
  if (to.scale && number->decimals() > *to.scale) return kRounded;
  if (to.family == Family::Real && !(to.size == 32 ? survives_as<float>(value, *number, from)
                                                   : survives_as<double>(value, *number, from))) {
    return kRounded;
  }
  if (to.base == "year" && !number->digits.empty() && parse_number<double>(value) < 100) {
    return "would get a century added";
  }
  if (to.base == "bit" && value.starts_with('-')) return "would lose its sign";
  return std::nullopt;
}

/// Whether `text` is `pattern` with any digit for each '0'.
bool matches(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern, [](char c, char wanted) {
    return wanted == '0' ? c >= '0' && c <= '9' : c == wanted;
  });
}

Change time_change(std::string_view value, const Type& to) {
  const std::size_t point = value.find('.');
  std::string_view whole = value.substr(0, point);
  const std::string_view fraction = point == std::string_view::npos ? "" : value.substr(point + 1);
  if (to.family == Family::Time && whole.starts_with('-')) whole.remove_prefix(1);

  const bool well_formed =
      to.family == Family::Time
          ? matches(whole, "00:00:00") || matches(whole, "000:00:00")
          : matches(whole, "0000-00-00 00:00:00") || matches(value, "0000-00-00");
  if (!well_formed || fraction.find_first_not_of("0123456789") != std::string_view::npos) {
    return "is not a time that the column can hold";
  }
  if (fraction.find_last_not_of('0') + 1 > to.scale.value_or(0)) {
    return "would lose a fraction of a second";
  }
  if (to.family == Family::Date && whole.size() > 10 && !whole.ends_with("00:00:00")) {
    return "would lose its time of day";
  }
  return std::nullopt;
}

/// An ENUM or SET matches loosely, takes digits for a position, and sorts what it is given.
bool spelt_as_members(std::string_view value, const Type& to) {
  if (to.base == "enum") return std::ranges::contains(to.members, value);
  if (value.empty()) return true;
  for (const std::string& member : to.members) {
    if (value == member) return true;
    if (value.starts_with(member + ',')) value.remove_prefix(member.size() + 1);
  }
  return false;
}

Change string_change(std::string_view value, const Type& from, const Type& to) {
  if (!to.members.empty()) {
    return spelt_as_members(value, to) ? Change() : "is not spelt as the column's members are";
  }
  if (to.base == "uuid" && (value.size() != 36 || value.find_first_not_of("0123456789abcdef-") !=
                                                      std::string_view::npos)) {
    return "would be respelt as a UUID";
  }
  if (to.base == "binary" && value.size() < to.size) return "would be padded with zero bytes";
  // Strict mode lets a value that is too long pass if all that is cut off is white space.
  const std::string_view trimmed = value.substr(0, value.find_last_not_of(" \t\n\v\f\r") + 1);
  if (to.family != Family::Text || trimmed.size() == value.size()) return std::nullopt;
  const std::string& charset = from.family == Family::Text ? from.charset : to.charset;
  // Where the text is recoded and the limit is in bytes, only an upper bound is known.
  const bool exact = to.sized_in_characters() || charset == to.charset;
  const auto too_long = [&](std::string_view text) {
    if (!to.sized_in_characters() && exact) return text.size() > to.size;
    return character_count(text, charset) * (exact ? 1 : widest_character(to.charset)) > to.size;
  };
  if (exact && too_long(trimmed) && charset.starts_with("utf8"))
    return std::nullopt;  // The server will say.
  if (too_long(value) || (to.base == "char" && value.back() == ' '))
    return "would lose its trailing white space";
  return std::nullopt;
}

}  // namespace

std::optional<Numeral> Numeral::parse(std::string_view text) {
  constexpr auto npos = std::string_view::npos;
  Numeral number;
  if (text.starts_with('-')) text.remove_prefix(1);
  if (const std::size_t e = text.find_first_of("eE"); e != npos) {
    const auto exponent =
        parse_number<short>(text.substr(text.substr(e + 1).starts_with('+') ? e + 2 : e + 1));
    if (!exponent) return std::nullopt;
    number.exponent = *exponent;
    text = text.substr(0, e);
  }
  const std::size_t point = text.find('.');
  const std::string_view fraction = point == npos ? "" : text.substr(point + 1);
  std::string& digits = number.digits.append(text.substr(0, point)).append(fraction);
  if (digits.empty() || digits.find_first_not_of("0123456789") != npos) return std::nullopt;

  const std::size_t kept = digits.find_last_not_of('0') + 1;
  if (kept == 0) return Numeral();
  number.exponent += static_cast<int>(digits.size() - kept) - static_cast<int>(fraction.size());
  digits.resize(kept);
  digits.erase(0, digits.find_first_not_of('0'));
  return number;
}

std::string plain_image(std::string_view value, const Type& type) {
  if (const auto number = type.is_number() ? Numeral::parse(value) : std::nullopt)
    return fmt::format("{}{}e{}", value.starts_with('-') ? "-" : "", number->digits,
                       number->exponent);
  if (type.is_temporal()) value = value.substr(0, value.find_last_not_of("0.: ") + 1);
  return std::string(value);
}

bool compatible(const Type& from, const Type& to) {
  const auto is_moment = [](const Type& type) {
    return type.family == Family::Timestamp || type.family == Family::DateTime;
  };
  if (from.family == Family::Timestamp || to.family == Family::Timestamp) {
    return is_moment(from) && is_moment(to);
  }
  // These keep what a value means, and forget how it was spelt.
  if (to.base == "json" || to.base.starts_with("inet")) return from.base == to.base;
  if (from.is_string() || to.is_string()) return true;
  return from.is_number() == to.is_number() &&
         (from.family == Family::Time) == (to.family == Family::Time);
}

bool narrower(const Type& from, const Type& to) {
  if (from == to) return false;
  if (to.is_number()) return narrower_number(from, to);
  return to.is_temporal() ? narrower_time(from, to) : narrower_string(from, to);
}

Change silent_change(std::string_view value, const Type& from, const Type& to) {
  if (to.is_number()) return number_change(value, from, to);
  return to.is_temporal() ? time_change(value, to) : string_change(value, from, to);
}

bool spelt_as_shown(std::string_view text, const Type& to) {
  const std::size_t point = text.find('.');
  const std::string_view whole = text.substr(0, point);
  const std::size_t decimals = point == std::string_view::npos ? 0 : text.size() - point - 1;
  if (text.ends_with('.') ||
      (text.starts_with('-') && text.find_first_of("123456789") == std::string_view::npos))
    return false;
  if (!to.scale) return decimals == 0 || !text.ends_with('0');
  if (decimals != *to.scale) return false;
  if (to.family == Family::Time) return !matches(whole, "000:00:00") || !whole.starts_with('0');
  return to.is_number() || (whole.size() == 10) == (to.family == Family::Date);
}

}  // namespace weeklyd::mysql
