#pragma once

#include <expected>

#include "tools/operate.h"

namespace weeklyd::operate {

/// A new value for one of a queue's columns: UTF-8 text as `dead list` would show it, or NULL.
struct Correction {
  std::string column;
  std::optional<std::string> value;
};

/// Gives the rows of one queue's dead letters new values. Borrows its arguments.
class Corrector {
 public:
  Corrector(const Target& target, std::span<const Correction> corrections)
      : target_(target), corrections_(corrections) {}

  /// A column that the `queue` has got since `row` was stored is added. Throws std::runtime_error
  /// if the queue has no such column, and std::invalid_argument if the column could not hold the
  /// value.
  RowBuffer operator()(Rows row, const deliver::Shape& queue);

 private:
  /// What a queue would give for `text`, or why it could not hold it. A writer trusts a column's
  /// type for what its values can be.
  std::expected<std::string, std::string_view> stored_form(const std::string& text,
                                                           const Type& type);
  /// Empty if `charset` lacks a character. The server is asked, since iconv's tables are not its
  /// own.
  std::optional<std::string> encode(const std::string& text, const std::string& charset);

  const Target& target_;
  std::span<const Correction> corrections_;
  std::map<std::pair<std::string, std::string>, std::optional<std::string>> encoded_;
};

}  // namespace weeklyd::operate
