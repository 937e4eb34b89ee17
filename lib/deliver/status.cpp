#include "deliver/status.h"

#include <algorithm>

#include "core/units.h"

namespace weeklyd::deliver {

std::string paused_reason(Duration age) {
  return "since " + format_duration(age) + " ago, until 'weeklyd resume'";
}

void Latencies::observe(double seconds) {
  ++counts.at(
      static_cast<std::size_t>(std::ranges::lower_bound(kBounds, seconds) - kBounds.begin()));
  sum += seconds;
}

void Latencies::add(const Latencies& other) {
  std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
  sum += other.sum;
}

}  // namespace weeklyd::deliver
