#include "operate/pacing.h"

#include <utility>

#include "base/log.h"

namespace weeklyd::operate {

Pacing::Pacing(const config::Pipeline& pipeline, std::optional<std::uint64_t> rate)
    : throttle_(pipeline, cap_, watch(pipeline.replicas)) {
  cap_.with([&](drain::RateCap& cap) {
    cap.configure(pipeline.max_rows_per_second, 1);
    cap.set_replay_rate(rate);
  });
}

std::vector<const db::ServerWatch*> Pacing::watch(const std::vector<config::Server>& replicas) {
  std::vector<const db::ServerWatch*> watches;
  for (const config::Server& replica : replicas)
    watches.push_back(&replicas_.emplace_back(replica, limits_));
  return watches;
}

drain::Throttle::Slot Pacing::await(db::Rows rows, const db::Connection& destination,
                                    const db::Connection::Pulse& pulse) {
  drain::Throttle::Slot slot = throttle_.book(rows);
  for (bool told = false;; pulse()) {
    const auto lag = throttle_.lagging_replica(destination);
    if (!lag && Clock::now() >= slot.start) return slot;
    // The first word from a replica takes a moment, which is no news.
    if (lag && Clock::now() > slot.start + 1s && !std::exchange(told, true))
      log::warn("waiting: {}", *lag);
    std::this_thread::sleep_for(5ms);
  }
}

}  // namespace weeklyd::operate
