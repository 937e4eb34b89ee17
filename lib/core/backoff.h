#pragma once

#include <algorithm>
#include <random>

#include "core/env.h"

namespace weeklyd {

/// Pauses between retries that double up to a limit. Each is drawn from the upper half of its
/// step, so that daemons which failed together do not retry together.
class Backoff {
 public:
  Backoff(Duration first, Duration longest, std::uint64_t seed = SystemEnv().random())
      : first_(first), longest_(longest), step_(first), random_(seed) {}

  Duration next() {
    std::uniform_int_distribution<Duration::rep> ticks(step_.count() / 2, step_.count());
    step_ = std::min(step_ * 2, longest_);
    return Duration(ticks(random_));
  }

  void reset() { step_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration step_;
  std::minstd_rand random_;
};

}  // namespace weeklyd
