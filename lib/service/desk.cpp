#include "service/desk.h"

namespace weeklyd::service {

Desk::Desk(const config::Pipeline& config, const Desk* earlier)
    : rate_cap(earlier != nullptr ? earlier->rate_cap
                                  : std::make_shared<Guarded<deliver::RateCap>>()) {
  rate_cap->with([&](deliver::RateCap& cap) {
    cap.configure(config.max_rows_per_second, config.from.size());
  });
  for (const config::Queue& queue : config.from) {
    const deliver::QueueStatus fresh{
        .pipeline = config.name, .queue = queue.table.label(), .location = queue.table.location()};
    queues.push_back(std::make_shared<Guarded<deliver::QueueStatus>>(fresh));
    if (earlier == nullptr) continue;
    for (const auto& old : earlier->queues) {
      const deliver::QueueStatus was = old->get();
      if (was.queue == fresh.queue && was.location == fresh.location) queues.back() = old;
    }
  }
}

}  // namespace weeklyd::service
