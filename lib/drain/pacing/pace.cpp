#include "drain/pacing/pace.h"

#include <algorithm>
#include <limits>

namespace weeklyd::drain {

void RateCap::configure(std::optional<std::uint64_t> rate, std::size_t consumers) {
  configured_rate_ = rate;
  consumers_ = consumers;
}

std::optional<std::uint64_t> RateCap::rate() const {
  if (configured_rate_ && replay_rate_) return std::min(configured_rate_, replay_rate_);
  return configured_rate_ ? configured_rate_ : replay_rate_;
}

std::size_t RateCap::batch_rows() const {
  const auto cap = rate();
  return cap ? std::max<std::size_t>(*cap / 20 / consumers_, 1)
             : std::numeric_limits<std::size_t>::max();
}

TimePoint RateCap::book(std::size_t rows, TimePoint now) {
  const auto cap = rate();
  if (!cap) return now;
  // A little lateness, such as the time to read a window, may be caught up.
  constexpr auto kCredit = 100ms;
  const TimePoint start = std::max(free_at_, now - kCredit);
  free_at_ = start + from_seconds(static_cast<double>(rows) / static_cast<double>(*cap));
  return start;
}

void Pacer::observe(std::size_t rows, Duration took) {
  // The rows that would take seven tenths of the target, at the speed just seen.
  const auto fitting = static_cast<std::size_t>(std::min(
      static_cast<double>(rows) * 0.7 * to_seconds(target_) / std::max(to_seconds(took), 1e-6),
      static_cast<double>(kMostRows)));
  if (took > target_) {
    constexpr Duration kLongestRest = 2s;
    rows_ = std::max(std::min(rows_, fitting), kFewestRows);
    rest_ = std::min({std::max(2 * rest_, took - target_), 4 * took, kLongestRest});
    last_slow_ = took;
    return;
  }
  rest_ = rest_ < 5ms ? Duration() : rest_ * 2 / 3;
  rows_ = std::max(rows_, std::min(fitting, 2 * rows));
}

}  // namespace weeklyd::drain
