#include "drain/sampler.h"

#include "db/stopped.h"
#include "drain/gauge.h"

namespace weeklyd::drain {

void sample_backlog(const Assignment& assignment, Guarded<QueueStatus>& status,
                    Heartbeat& heartbeat, const std::stop_token& stop) {
  const auto pulse = [&, check_stop = db::until(stop)] {
    heartbeat.beat();
    check_stop();
  };
  const auto removed = [&] { return status.with([](QueueStatus& s) { return s.totals.removed; }); };
  const auto publish = [&](Backlog backlog) {
    status.with([&](QueueStatus& s) { s.backlog = backlog; });
  };

  FirstSeen first_seen;
  while (!stop.stop_requested()) {
    try {
      const db::ServerWatch& watch = assignment.queue_server;
      db::Connection connection(watch.server(), watch.readable_host(pulse), {.pulse = pulse});
      Gauge gauge(connection, assignment.pipeline, assignment.queue);
      do {
        pulse();
        publish(gauge.read(first_seen, removed));
      } while (sleep_for(1s, stop) && watch.readable_host(pulse) == connection.address());
    } catch (const db::Outdated&) {
      sleep_for(10ms, stop);
    } catch (const std::exception&) {
      publish({});
      heartbeat.beat();
      sleep_for(500ms, stop);
    }
  }
}

}  // namespace weeklyd::drain
