#include "tools/operate/marks.h"

#include <fmt/core.h>

#include "deliver/lock_policy.h"
#include "mysql/queue/queue_server.h"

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
  mysql::JournalStore row(*connection, target.queue.table.name);
  const auto gap = row.read_state().value_or(deliver::JournalState()).gap;
  if (gap) row.clear_gap();
  return gap;
}

}  // namespace weeklyd::operate
