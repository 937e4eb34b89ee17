#pragma once

#include <atomic>

#include "core/clock.h"

namespace weeklyd {

/// Shows other threads that a worker is still making its rounds. Thread-safe.
class Heartbeat {
 public:
  /// `server_timeout` is that of the slowest server the worker talks to. Some calls cannot beat: to
  /// send a statement and to read its reply may each take that long.
  explicit Heartbeat(Duration server_timeout) : allowance_(3 * server_timeout + 10s) {}

  void beat() { last_ = Clock::now(); }

  [[nodiscard]] bool alive(TimePoint now = Clock::now()) const {
    return now - last_.load() <= allowance_;
  }

 private:
  Duration allowance_;
  std::atomic<TimePoint> last_{Clock::now()};
};

}  // namespace weeklyd
