#include "operate/marks.h"

#include <fmt/core.h>

#include "db/hosts.h"
#include "operate/borrow.h"
#include "store/pause_mark.h"

namespace weeklyd::operate {

void pause(const Target& target) {
  const auto connection = db::connect(target.queue.table.server);
  store::PauseMark(*connection, target.queue.table.name).set();
  // A consumer gives the lock up when it sees the mark, and looks for it whenever it gets the lock.
  try {
    queue::Lock lock(*connection, target.queue.table.name);
    await_lock(lock, target, [] {});
    lock.release();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("the mark is set, but {}", error.what()));
  }
}

bool resume(const Target& target) {
  const auto connection = db::connect(target.queue.table.server);
  return store::PauseMark(*connection, target.queue.table.name).clear();
}

std::optional<store::Gap> clear_gap(const Target& target) {
  if (!target.pipeline.journal) return std::nullopt;
  const auto connection = db::connect(target.queue.table.server);
  store::JournalStateRow row(*connection, target.queue.table.name);
  const auto gap = row.read().value_or(store::JournalState()).gap;
  if (gap) row.clear_gap();
  return gap;
}

}  // namespace weeklyd::operate
