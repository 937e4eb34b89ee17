#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace weeklyd {

/// `text` with control characters and invalid UTF-8 escaped: safe in a log line or a terminal.
std::string printable(std::string_view text);

/// Whether it has a space that word processors and Japanese keyboards type, and that YAML and SQL
/// take for a letter.
inline bool has_odd_space(std::string_view text) {
  return text.contains("\u3000") || text.contains("\u00a0");
}

/// Equality that ignores ASCII case, as MySQL does for column names.
bool same_name(std::string_view a, std::string_view b);

/// "; did you mean 'x'?" if `name` is a near miss of one of the `candidates`, and otherwise
/// nothing.
std::string did_you_mean(std::string_view name, std::span<const std::string> candidates,
                         std::string_view quote = "'");

std::string join(std::span<const std::string> parts, std::string_view separator);

/// "1 row", "2 rows".
std::string count_of(std::uint64_t count, std::string_view noun);

/// Lower-case hexadecimal, as SQL's MD5() gives it.
std::string md5(std::string_view bytes);

/// The number that the whole of `text` spells in decimal, if `T` can hold it.
template <typename T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace weeklyd
