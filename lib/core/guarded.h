#pragma once

#include <mutex>
#include <utility>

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

}  // namespace weeklyd
