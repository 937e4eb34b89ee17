#include "service/monitor/systemd.h"

#include <systemd/sd-daemon.h>

#include <algorithm>

#include "core/log.h"

namespace weeklyd::monitor {

Systemd::Systemd() {
  std::uint64_t microseconds = 0;
  if (sd_watchdog_enabled(0, &microseconds) > 0) {
    interval_ = std::min<Duration>(interval_, std::chrono::microseconds(microseconds / 3));
  }
}

void Systemd::ready() { sd_notify(0, "READY=1"); }

void Systemd::reloading() { sd_notify(0, "RELOADING=1"); }

void Systemd::stopping() { sd_notify(0, "STOPPING=1\nSTATUS=finishing the batches in flight"); }

void Systemd::report(const std::optional<std::string>& ailment, const std::string& status) {
  if (ailment && !ailing_) log::error("{}", *ailment);
  ailing_ = ailment.has_value();
  sd_notify(0, (ailment ? "STATUS=" + *ailment : "WATCHDOG=1\nSTATUS=" + status).c_str());
}

}  // namespace weeklyd::monitor
