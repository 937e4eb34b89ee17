#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.h"

/// The SQL that users write in the file. It is split into tokens, and never parsed or evaluated
/// here: that is the destination's work.
namespace weeklyd::config {

struct Token {
  enum class Kind { Word, QuotedName, Text, Symbol };

  Kind kind;
  std::string_view text;  ///< As it is written.

  /// Whether it is this keyword or symbol.
  [[nodiscard]] bool is(std::string_view word) const { return same_name(text, word); }
  /// The column that it would stand for; empty if it is no name.
  [[nodiscard]] std::string name() const;
};

/// The tokens borrow `sql`. Throws std::invalid_argument unless it stays one operand between
/// brackets, whatever comes before and after those.
std::vector<Token> tokenize(std::string_view sql);

/// A text that tokenize() accepts.
struct Expression {
  std::string sql{};
  std::string place{};  ///< Its file, line and key, for messages.

  /// If it is nothing but a name.
  [[nodiscard]] std::optional<std::string> column() const;
  /// Whether one of its words is that name, though perhaps as a keyword or another table's column.
  [[nodiscard]] bool mentions(std::string_view column) const;
  /// A part of it that may give another value the next time, for the same row: "NOW()".
  [[nodiscard]] std::optional<std::string> varying_part() const;

  bool operator==(const Expression&) const = default;
};

/// The complaint about such a `part`, in an expression that must have none.
std::string must_not_vary(const std::string& part);

}  // namespace weeklyd::config
