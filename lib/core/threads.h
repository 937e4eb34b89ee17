#pragma once

#include <atomic>
#include <mutex>
#include <utility>

#include "core/clock.h"

/// What threads share.
namespace weeklyd {

/// A value that can be reached only under its mutex. Callers must not block while they hold it.
template <typename T>
class Guarded {
 public:
  Guarded() = default;
  explicit Guarded(T value) : value_(std::move(value)) {}

  template <typename Function>
  auto with(Function&& function) {
    const std::scoped_lock lock(mutex_);
    return std::forward<Function>(function)(value_);
  }

  [[nodiscard]] T get() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }

  void set(T value) {
    const std::scoped_lock lock(mutex_);
    std::swap(value_, value);
  }

 private:
  mutable std::mutex mutex_;
  T value_{};
};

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
