#include "core/units.h"

#include <fmt/chrono.h>

#include <cctype>
#include <cmath>
#include <ctime>
#include <initializer_list>
#include <utility>

#include "core/text.h"

namespace weeklyd {
namespace {

struct Unit {
  std::string_view names;  ///< With a space on either side of each.
  double factor;
};

/// Takes a number and its unit, in any case, from the start of `text`, and the spaces after each.
/// Returns the number and the unit's factor.
std::optional<std::pair<double, double>> take_quantity(std::string_view& text,
                                                       std::initializer_list<Unit> units) {
  const auto take = [&text](std::string_view characters) {
    const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
    text.remove_prefix(std::min(text.find_first_not_of(' ', taken.size()), text.size()));
    return taken;
  };
  const auto number = parse_number<double>(without_digit_groups(take("0123456789._")));
  std::string name(take("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"));
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  for (const Unit& unit : units) {
    if (number && unit.names.contains(' ' + name + ' ')) return {{*number, unit.factor}};
  }
  return std::nullopt;
}

}  // namespace

std::string without_digit_groups(std::string_view number) {
  const auto is_digit = [number](std::size_t at) {
    return at < number.size() && number[at] >= '0' && number[at] <= '9';
  };
  std::string digits;
  for (std::size_t at = 0; at < number.size(); ++at) {
    if (number[at] != '_' || !is_digit(at - 1) || !is_digit(at + 1)) digits += number[at];
  }
  return digits;
}

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr double kDay = 86400;
  // On its own, this may as well mean months.
  if (text.ends_with('M') && text.find_first_not_of("0123456789._ ") + 1 == text.size())
    return std::nullopt;
  double seconds = 0;
  double last_factor = HUGE_VAL;
  do {
    const auto part = take_quantity(text, {{" ms msec millisecond milliseconds ", 0.001},
                                           {" s sec secs second seconds ", 1},
                                           {" m min mins minute minutes ", 60},
                                           {" h hr hrs hour hours ", 3600},
                                           {" d day days ", kDay},
                                           {" w week weeks ", 7 * kDay}});
    if (!part || part->second >= std::exchange(last_factor, part->second)) return std::nullopt;
    seconds += part->first * part->second;
  } while (!text.empty());
  if (seconds > 36500 * kDay) return std::nullopt;
  return std::chrono::round<std::chrono::microseconds>(from_seconds(seconds));
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const auto size = take_quantity(text, {{" b ", 1},
                                         {" kb ", 1e3},
                                         {" mb ", 1e6},
                                         {" gb ", 1e9},
                                         {" tb ", 1e12},
                                         {" k ki kib ", 0x1p10},
                                         {" m mi mib ", 0x1p20},
                                         {" g gi gib ", 0x1p30},
                                         {" t ti tib ", 0x1p40}});
  if (!size || !text.empty() || size->first * size->second > 0x1p60) return std::nullopt;
  return static_cast<std::uint64_t>(size->first * size->second);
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
