#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace weeklyd {

constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;

/// Reads "100ms", "1.5s", "5m", "48h" or "7d". A bare number has no unit, and is refused.
std::optional<Duration> parse_duration(std::string_view text);

/// For people: "250ms", "42s", "3m05s", "2h10m", "3d04h".
std::string format_duration(Duration length);

}  // namespace weeklyd
