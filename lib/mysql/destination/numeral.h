#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weeklyd::mysql {

/// The magnitude of a decimal number, with any number of digits, in one canonical form.
struct Numeral {
  std::string digits;  ///< No zero at either end; empty for zero.
  int exponent = 0;    ///< The number is `digits` times ten to this power.

  /// Reads "-12", "0.50" or "1.5e-7".
  static std::optional<Numeral> parse(std::string_view text);

  [[nodiscard]] unsigned decimals() const {
    return exponent < 0 ? static_cast<unsigned>(-exponent) : 0;
  }
  bool operator==(const Numeral&) const = default;
};

}  // namespace weeklyd::mysql
