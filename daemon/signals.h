#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>

#include "core/clock.h"

namespace weeklyd::cli {

/// Turns signals into return values. Make it before any thread, since threads inherit the mask;
/// the signals stay blocked for the rest of the process's life.
class Signals {
 public:
  Signals(std::initializer_list<int> signals) {
    sigemptyset(&set_);
    for (const int signal : signals) sigaddset(&set_, signal);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
  }

  /// The next signal, if one comes within `patience`.
  [[nodiscard]] std::optional<int> wait(Duration patience) const {
    const timespec limit{.tv_sec = patience / 1s, .tv_nsec = patience % 1s / 1ns};
    const int signal = sigtimedwait(&set_, nullptr, &limit);
    return signal > 0 ? std::optional(signal) : std::nullopt;
  }

 private:
  sigset_t set_{};
};

}  // namespace weeklyd::cli
