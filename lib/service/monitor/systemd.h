#pragma once

#include <optional>
#include <string>

#include "core/clock.h"

namespace weeklyd::monitor {

/// Talks to systemd, and does nothing when not run by it.
class Systemd {
 public:
  Systemd();

  /// How often report() must be called.
  [[nodiscard]] Duration interval() const { return interval_; }

  /// To be said whether or not the servers are up: holding rows is part of the job.
  static void ready();
  /// To be followed by ready().
  static void reloading();
  static void stopping();

  /// Updates the status line, and feeds the watchdog only while there is no `ailment`.
  void report(const std::optional<std::string>& ailment, const std::string& status);

 private:
  Duration interval_ = 1s;
  bool ailing_ = false;
};

}  // namespace weeklyd::monitor
