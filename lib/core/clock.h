#pragma once

#include <chrono>
#include <stop_token>

namespace weeklyd {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using TimePoint = Clock::time_point;
/// A time that is stored, or shown to people.
using UnixTime = std::chrono::sys_seconds;

using namespace std::chrono_literals;

/// Sleeps for `length`, or until a stop is requested. Returns false if one was.
bool sleep_for(Duration length, const std::stop_token& stop);

inline double to_seconds(Duration length) { return std::chrono::duration<double>(length).count(); }

inline long seconds_of(UnixTime time) { return time.time_since_epoch().count(); }

inline Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

}  // namespace weeklyd
