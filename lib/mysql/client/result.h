#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/clock.h"
#include "core/column.h"
#include "core/text.h"

namespace weeklyd::mysql {

/// One row of a Result.
struct Record {
  std::vector<std::optional<std::string>> values;

  /// "" for NULL.
  [[nodiscard]] std::string text(std::size_t column = 0) const {
    return values.at(column).value_or("");
  }

  /// 0 for NULL.
  template <typename T = std::uint64_t>
  [[nodiscard]] T number(std::size_t column = 0) const {
    return parse_number<T>(text(column)).value_or(0);
  }

  /// From seconds since 1970.
  [[nodiscard]] UnixTime time(std::size_t column = 0) const {
    return UnixTime(std::chrono::seconds(number<long>(column)));
  }
};

/// What one statement returned.
struct Result {
  std::vector<std::string> names;
  std::string shape;  ///< Names, types and character sets of the columns; only for comparing.
  std::vector<Record> rows;
  std::optional<std::size_t> counter;  ///< The column that is an auto-increment primary key.
  std::uint64_t affected = 0;          ///< For an UPDATE, the rows that it found, changed or not.
  std::uint64_t inserted_id = 0;
};

}  // namespace weeklyd::mysql
