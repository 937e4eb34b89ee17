#pragma once

#include <expected>

#include "mysql/destination/mapping.h"

namespace weeklyd::trace {

/// COLUMN=VALUE, as it was typed. The column may be TABLE.COLUMN.
struct Term {
  std::string column;
  std::string value;
};

/// Tells whether a column's value is the one that was typed.
class Wanted {
 public:
  /// Values are read as `from`, and are compared as `as`.
  Wanted(const std::string& text, const Column& from, const Column& as);

  [[nodiscard]] bool matches(Value value) const;
  /// As a value of `from`; empty if none could be that.
  [[nodiscard]] const std::optional<std::string>& bytes() const { return bytes_; }
  /// ASCII text that every matching value has, in some case; or nothing.
  [[nodiscard]] const std::string& ascii() const { return ascii_; }

 private:
  Type type_;
  std::optional<std::string> bytes_;
  std::string image_;
  std::string ascii_;
  bool only_one_spelling_ = false;
  bool any_case_ = false;
};

/// One column that a term may mean.
struct Origin {
  std::optional<std::size_t> table;  ///< In `to`. Empty if it is the queue's column as such.
  mysql::Copy copy;
};

/// The destination's columns of that name or, if weeklyd writes none, the queue's. `mappings` is
/// empty if the destination cannot be asked. The error says why there is no such column, or why
/// none could have that value.
std::expected<std::vector<Origin>, std::string> origins_of(
    const Term& term, const config::Pipeline& pipeline, const config::Queue& queue,
    const Columns& columns, std::span<const mysql::Mapping> mappings);

}  // namespace weeklyd::trace
