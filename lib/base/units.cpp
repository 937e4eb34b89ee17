#include "base/units.h"

#include <fmt/core.h>

#include <initializer_list>

#include "base/text.h"

namespace weeklyd {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

/// A number and a unit, with or without a space between them, if the product is within `most`.
std::optional<double> parse_quantity(std::string_view text, std::initializer_list<Unit> units,
                                     double most) {
  const std::size_t digits = text.find_first_not_of("0123456789.");
  if (digits == std::string_view::npos) return std::nullopt;
  const auto number = parse_number<double>(text.substr(0, digits));
  const std::string_view name = text.substr(text[digits] == ' ' ? digits + 1 : digits);
  for (const Unit& unit : units) {
    if (number && unit.name == name && *number * unit.factor <= most) return *number * unit.factor;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr double kDay = 86400;
  const auto seconds = parse_quantity(
      text, {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", kDay}}, 36500 * kDay);
  if (!seconds) return std::nullopt;
  return std::chrono::round<std::chrono::microseconds>(from_seconds(*seconds));
}

std::string format_duration(Duration length) {
  if (length == 0s) return "0s";
  if (length < 1s) return fmt::format("{}ms", length / 1ms);
  if (length < 1min) return fmt::format("{}s", length / 1s);
  if (length < 1h) return fmt::format("{}m{:02}s", length / 1min, length % 1min / 1s);
  if (length < 24h) return fmt::format("{}h{:02}m", length / 1h, length % 1h / 1min);
  return fmt::format("{}d{:02}h", length / 24h, length % 24h / 1h);
}

}  // namespace weeklyd
