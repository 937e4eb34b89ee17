#include "tools/operate/survey.h"

#include "mysql/client/hosts.h"
#include "mysql/queue/lock.h"
#include "mysql/store/pause_mark.h"
#include "service/backlog/gauge.h"

namespace weeklyd::operate {

Survey survey(const Target& target) {
  const config::Table& table = target.queue.table;
  config::Server server = table.server;
  server.timeout = std::min<std::chrono::seconds>(server.timeout, 3s);
  const auto connection = mysql::connect_to_read(server, target.limits);

  Survey found{.being_drained = mysql::Lock(*connection, table.name).in_use()};
  found.paused_for = mysql::PauseMark(*connection, table.name).age();
  service::Gauge gauge(*connection, target.pipeline, target.queue);
  service::FirstSeen first_seen;
  // A large table takes several readings to count.
  for (int tries = 0; tries < 120 && (tries == 0 || gauge.counting()); ++tries)
    found.backlog = gauge.read(
        first_seen, [] { return 0; }, 500ms);
  // One look says nothing of how long rows with no enqueue time have waited.
  if (found.backlog.rows > 0 && !gauge.knows_age()) found.backlog.lag_seconds.reset();
  return found;
}

}  // namespace weeklyd::operate
