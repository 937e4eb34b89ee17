#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weeklyd {

/// A value in the server's text form; empty for NULL. It borrows its bytes.
using Value = std::optional<std::string_view>;

enum class Family { Integer, Decimal, Real, Date, DateTime, Timestamp, Time, Text, Bytes };

/// A column's type, as far as copying values needs to know it.
struct Type {
  /// `declared` as SHOW COLUMNS gives it, such as "int(10) unsigned". `charset` may be empty.
  /// Throws std::invalid_argument if `charset` is not a plain word, since it goes into SQL.
  static Type parse(std::string_view declared, std::string_view charset);

  std::string declared{};
  std::string base{};  ///< The first word: "int".
  Family family = Family::Bytes;
  std::string charset{};  ///< For Text only.
  /// Bits of an Integer or Real, digits of a Decimal, characters of a CHAR or VARCHAR, else bytes.
  std::uint64_t size = 0;
  std::optional<unsigned> scale{};  ///< Digits kept after the point; empty if they float.
  bool is_unsigned = false;
  std::vector<std::string> members{};  ///< Of an ENUM or SET.

  [[nodiscard]] bool is_number() const { return family <= Family::Real; }
  [[nodiscard]] bool is_string() const { return family >= Family::Text; }
  [[nodiscard]] bool is_temporal() const { return !is_number() && !is_string(); }
  [[nodiscard]] bool sized_in_characters() const { return base == "char" || base == "varchar"; }
  bool operator==(const Type&) const = default;
};

struct Column {
  std::string name{};
  Type type{};
  bool nullable = true;
  std::optional<std::string> default_value{};
  std::string extra{};      ///< As SHOW COLUMNS gives it.
  std::string collation{};  ///< Empty if it has none, or it is not known.
  std::string comment{};

  /// Whether it holds 'a' and 'A' apart.
  [[nodiscard]] bool case_sensitive() const {
    return type.family == Family::Bytes || collation.ends_with("_bin") ||
           collation.ends_with("_cs");
  }

  /// The collation, under the name that every server has for it.
  [[nodiscard]] std::string portable_collation() const {
    return collation.starts_with("utf8mb3_") ? "utf8" + collation.substr(7) : collation;
  }

  [[nodiscard]] bool auto_increment() const { return extra.contains("auto_increment"); }
  [[nodiscard]] bool generated() const { return extra.contains(" GENERATED"); }
  /// Whether an INSERT must name it.
  [[nodiscard]] bool needs_value() const {
    return !nullable && !default_value && !auto_increment() && !generated() && type.base != "enum";
  }
  bool operator==(const Column&) const = default;
};

using Columns = std::vector<Column>;

std::optional<std::size_t> find_column(std::span<const Column> columns, std::string_view name);

/// As the one in text.h, with no quotes.
std::string did_you_mean_column(std::span<const Column> columns, std::string_view name);

/// Whether version `a` is older than `b`. Both are numbers, or both are times in one zone.
bool is_older(Value a, Value b, const Type& type);

}  // namespace weeklyd
