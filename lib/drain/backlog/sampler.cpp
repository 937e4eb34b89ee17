#include "drain/backlog/sampler.h"

#include "db/stopped.h"
#include "drain/backlog/flow.h"
#include "drain/backlog/gauge.h"

namespace weeklyd::drain {

void sample_backlog(const Assignment& assignment, Heartbeat& heartbeat,
                    const std::stop_token& stop) {
  Guarded<QueueStatus>& status = assignment.status;
  const auto pulse = [&, check_stop = db::until(stop)] {
    heartbeat.beat();
    check_stop();
  };
  const auto removed = [&] { return status.with([](QueueStatus& s) { return s.totals.removed; }); };
  const auto publish = [&](Backlog backlog) {
    status.with([&](QueueStatus& s) { s.backlog = backlog; });
  };

  FirstSeen first_seen;
  Flow flow;
  while (!stop.stop_requested()) {
    try {
      const db::ServerWatch& watch = assignment.queue_server;
      db::Connection connection(watch.server(), watch.readable_host(pulse), {.pulse = pulse});
      Gauge gauge(connection, assignment.pipeline, assignment.queue);
      do {
        pulse();
        Backlog backlog = gauge.read(first_seen, removed);
        flow.update(backlog, status.get().totals.delivered());
        publish(backlog);
      } while (sleep_for(1s, stop) && watch.readable_host(pulse) == connection.address());
    } catch (const db::Outdated&) {
      sleep_for(10ms, stop);
    } catch (const std::exception&) {
      if (!stop.stop_requested()) publish({});
      heartbeat.beat();
      sleep_for(500ms, stop);
    }
  }
}

}  // namespace weeklyd::drain
