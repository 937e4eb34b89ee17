#include "operate/survey.h"

#include "db/hosts.h"
#include "drain/backlog/gauge.h"
#include "queue/lock.h"
#include "store/pause_mark.h"

namespace weeklyd::operate {

Survey survey(const Target& target) {
  const config::Table& table = target.queue.table;
  config::Server server = table.server;
  server.timeout = std::min<std::chrono::seconds>(server.timeout, 3s);
  const auto connection = db::connect_to_read(server, target.limits);

  Survey found{.being_drained = queue::Lock(*connection, table.name).in_use()};
  found.paused_for = store::PauseMark(*connection, table.name).age();
  drain::Gauge gauge(*connection, target.pipeline, target.queue);
  drain::FirstSeen first_seen;
  // A large table takes several readings to count.
  for (int tries = 0; tries < 120 && (tries == 0 || gauge.counting()); ++tries)
    found.backlog = gauge.read(
        first_seen, [] { return 0; }, 500ms);
  // One look says nothing of how long rows with no enqueue time have waited.
  if (found.backlog.rows > 0 && !gauge.knows_age()) found.backlog.lag_seconds.reset();
  return found;
}

}  // namespace weeklyd::operate
