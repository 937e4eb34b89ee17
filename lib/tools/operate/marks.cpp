#include "tools/operate/marks.h"

#include <fmt/core.h>

#include "mysql/store/pause_mark.h"
#include "tools/operate/borrow.h"

namespace weeklyd::operate {

void set_pause_mark(const Target& target) {
  mysql::PauseMark(*target.connect(), target.queue.table.name).set();
}

void await_pause(const Target& target) {
  // A consumer gives the lock up when it sees the mark, and looks for it whenever it gets the lock.
  try {
    const auto connection = target.connect();
    mysql::Lock lock(*connection, target.queue.table.name);
    await_lock(lock, target, [] {});
    lock.release();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("the mark is set, but {}", error.what()));
  }
}

bool resume(const Target& target) {
  const auto connection = target.connect();
  return mysql::PauseMark(*connection, target.queue.table.name).clear();
}

std::optional<mysql::Gap> clear_gap(const Target& target) {
  if (!target.pipeline.journal) return std::nullopt;
  const auto connection = target.connect();
  mysql::JournalStateRow row(*connection, target.queue.table.name);
  const auto gap = row.read().value_or(mysql::JournalState()).gap;
  if (gap) row.clear_gap();
  return gap;
}

}  // namespace weeklyd::operate
