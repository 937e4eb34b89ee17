#include "core/units.h"

#include <fmt/chrono.h>

#include <ctime>
#include <initializer_list>

#include "core/text.h"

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

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const auto bytes = parse_quantity(text,
                                    {{"B", 1},
                                     {"kB", 1e3},
                                     {"KB", 1e3},
                                     {"MB", 1e6},
                                     {"GB", 1e9},
                                     {"TB", 1e12},
                                     {"KiB", 0x1p10},
                                     {"MiB", 0x1p20},
                                     {"GiB", 0x1p30},
                                     {"TiB", 0x1p40}},
                                    0x1p60);
  return bytes ? std::optional(static_cast<std::uint64_t>(*bytes)) : std::nullopt;
}

std::optional<UnixTime> parse_time(const std::string& text) {
  for (const char* form :
       {"%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d"}) {
    std::tm parts{};
    parts.tm_isdst = -1;
    const char* rest = strptime(text.c_str(), form, &parts);
    if (rest == nullptr) continue;
    const bool local = *rest == '\0';
    if (!local && rest != std::string_view(" UTC")) {
      rest = strptime(rest, " %z", &parts);
      if (rest == nullptr || *rest != '\0') continue;
    }
    const int day = parts.tm_mday;
    const long offset = parts.tm_gmtoff;
    const std::time_t time = local ? std::mktime(&parts) : timegm(&parts) - offset;
    // February 30 has become a day in March.
    if (parts.tm_mday == day && time > 0) return UnixTime(std::chrono::seconds(time));
  }
  return std::nullopt;
}

std::string format_time(UnixTime time) {
  return fmt::format("{:%Y-%m-%d %H:%M:%S} UTC", fmt::gmtime(seconds_of(time)));
}

std::string format_duration(Duration length) {
  if (length == 0s) return "0s";
  if (length < 1s) return fmt::format("{}ms", length / 1ms);
  if (length < 1min) return fmt::format("{}s", length / 1s);
  const auto in = [length](Duration major, char major_name, Duration minor, char minor_name) {
    const auto rest = length % major / minor;
    return fmt::format("{}{}{}", length / major, major_name,
                       rest == 0 ? "" : fmt::format("{:02}{}", rest, minor_name));
  };
  if (length < 1h) return in(1min, 'm', 1s, 's');
  return length < 24h ? in(1h, 'h', 1min, 'm') : in(24h, 'd', 1h, 'h');
}

}  // namespace weeklyd
