#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/clock.h"

namespace weeklyd {

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;

/// "5_000" as "5000". An underscore that is not between two digits stays.
std::string without_digit_groups(std::string_view number);

/// Reads "100ms", "1.5s", "48H", "2 days" or "1h30m". A bare number has no unit, and is refused.
std::optional<Duration> parse_duration(std::string_view text);

/// Reads "500MB" or "4gb" in thousands, and "4GiB" or "4G" in powers of two, as my.cnf does.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// Reads "2027-01-02", "2027-01-02 03:04" or "2027-01-02T03:04:05" as local time, unless "Z", "UTC"
/// or an offset such as "+09:00" follows.
std::optional<UnixTime> parse_time(const std::string& text);

/// "2027-01-02 03:04:05 UTC".
std::string format_time(UnixTime time);

/// For people: "250ms", "42s", "3m05s", "2h10m", "7d".
std::string format_duration(Duration length);

}  // namespace weeklyd
