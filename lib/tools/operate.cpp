#include "tools/operate.h"

#include <fmt/core.h>

#include "deliver/lock_policy.h"
#include "mysql/queue/lock.h"
#include "mysql/queue/queue_server.h"
#include "service/backlog/gauge.h"

namespace weeklyd::operate {

void set_pause_mark(const Target& target) {
  mysql::PauseMark(*target.connect(), target.queue.table.name).set();
}

void await_pause(const Target& target) {
  // A consumer gives the lock up when it sees the mark, and looks for it whenever it gets the lock.
  try {
    SystemEnv env;
    mysql::QueueServer server(target.connect(), {}, target.pipeline, target.queue);
    await_lock(env, server, target.pipeline, target.queue, false);
    server.unlock();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("the mark is set, but {}", error.what()));
  }
}

bool resume(const Target& target) {
  const auto connection = target.connect();
  return mysql::PauseMark(*connection, target.queue.table.name).clear();
}

std::optional<deliver::Gap> clear_gap(const Target& target) {
  if (!target.pipeline.journal) return std::nullopt;
  const auto connection = target.connect();
  const auto journal = mysql::open_journal(*connection, target.queue.table.name);
  const auto gap = journal->read_state().value_or(deliver::JournalState()).gap;
  if (gap) journal->clear_gap();
  return gap;
}

Peek peek(const Target& target, std::size_t count) {
  const auto connection = target.connect_to_read();
  const auto state = mysql::open_journal(*connection, target.queue.table.name)->read_state();
  return {read_oldest(*mysql::open(*connection, target.queue, target.pipeline), count),
          target.pipeline.journal && state && state->cursor};
}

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
    found.backlog = gauge.read(first_seen, [] { return 0; }, 500ms);
  // One look says nothing of how long rows with no enqueue time have waited.
  if (found.backlog.rows > 0 && !gauge.knows_age()) found.backlog.lag_seconds.reset();
  return found;
}

}  // namespace weeklyd::operate
