#include "drain/service/desk.h"

namespace weeklyd::drain {

Desk::Desk(const config::Pipeline& config, const Desk* earlier)
    : rate_cap(earlier != nullptr ? earlier->rate_cap : std::make_shared<Guarded<RateCap>>()) {
  rate_cap->with(
      [&](RateCap& cap) { cap.configure(config.max_rows_per_second, config.from.size()); });
  for (const config::Queue& queue : config.from) {
    const QueueStatus fresh{
        .pipeline = config.name, .queue = queue.table.label(), .location = queue.table.location()};
    queues.push_back(std::make_shared<Guarded<QueueStatus>>(fresh));
    if (earlier == nullptr) continue;
    for (const auto& old : earlier->queues) {
      const QueueStatus was = old->get();
      if (was.queue == fresh.queue && was.location == fresh.location) queues.back() = old;
    }
  }
}

}  // namespace weeklyd::drain
