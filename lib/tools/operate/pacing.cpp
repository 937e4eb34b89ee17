#include "tools/operate/pacing.h"

#include <utility>

#include "core/log.h"

namespace weeklyd::operate {

Pacing::Pacing(const config::Pipeline& pipeline, std::optional<std::uint64_t> rate)
    : throttle_(pipeline, cap_, watch(pipeline.replicas)) {
  cap_.with([&](deliver::RateCap& cap) {
    cap.configure(pipeline.max_rows_per_second, 1);
    cap.set_replay_rate(rate);
  });
}

std::vector<const mysql::ServerWatch*> Pacing::watch(const std::vector<config::Server>& replicas) {
  std::vector<const mysql::ServerWatch*> watches;
  for (const config::Server& replica : replicas)
    watches.push_back(&replicas_.emplace_back(replica, limits_));
  return watches;
}

deliver::Throttle::Slot Pacing::await(Rows rows, const mysql::Connection& destination,
                                      const mysql::Connection::OnWait& on_wait) {
  deliver::Throttle::Slot slot = throttle_.book(rows);
  for (bool told = false;; on_wait()) {
    const auto lag = throttle_.lagging_replica(destination);
    if (!lag && Clock::now() >= slot.start) return slot;
    // The first word from a replica takes a moment, which is no news.
    if (lag && Clock::now() > slot.start + 1s && !std::exchange(told, true))
      log::warn("waiting: {}", *lag);
    std::this_thread::sleep_for(5ms);
  }
}

}  // namespace weeklyd::operate
