#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/column.h"
#include "mysql/client/connection.h"

/// Whether values survive the move from one column type to another. Strict mode refuses most that
/// do not, but no SQL mode stops a server from rounding, padding or trimming.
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

/// The same for all the spellings that a value has had, as its column's type changed.
std::string plain_image(std::string_view value, const Type& type);

/// Whether it takes no guess, such as a time zone, to put the one type into the other.
bool compatible(const Type& from, const Type& to);

/// Whether some value of `from` cannot be stored unchanged in `to`.
bool narrower(const Type& from, const Type& to);

/// How a server would silently change `value` on storing it, as the end of a sentence that starts
/// with "the value". Empty if it would either keep it or refuse it.
std::optional<std::string_view> silent_change(std::string_view value, const Type& from,
                                              const Type& to);

/// Whether `text` is how a number or a time of type `to` is shown. Its other spellings mean the
/// same, so as keys they would be merged.
bool spelt_as_shown(std::string_view text, const Type& to);

}  // namespace weeklyd::mysql
