#include "drain/journal/abandoned.h"

#include <algorithm>

#include "base/log.h"
#include "db/data_disk.h"
#include "drain/journal/room.h"
#include "drain/journal/trimming.h"
#include "queue/lock.h"
#include "store/pause_mark.h"

namespace weeklyd::drain {
namespace {

/// A daemon records its presence once an hour.
constexpr auto kUnserved = 7 * 24h + 1h;

/// Under the queue's lock.
bool trim(db::Connection& connection, const std::string& table) {
  store::JournalStateRow row(connection, table);
  const auto state = row.read();
  const auto head = store::JournalHeadRow(connection, table).read();
  // A daemon may have come and gone since the first look.
  if (!state || !head || store::PauseMark(connection, table).age() ||
      std::ranges::count(store::unserved_queues(connection, kUnserved), table) == 0) {
    return false;
  }
  store::Journal journal(connection, table);
  if (!trim_oldest(journal, row, *state, head->newest,
                   {.keep = head->keep, .max_size = UINT64_MAX}))
    return false;
  if (!journal.newest())
    log::info("the journal of {}, which no daemon has served for a week, has aged out", table);
  return true;
}

}  // namespace

bool trim_abandoned_journals(db::Connection& connection,
                             const std::function<bool(const std::string& table)>& is_ours) {
  for (const std::string& table : store::unserved_queues(connection, kUnserved)) {
    if (is_ours(table)) continue;
    const db::DataDisk disk(connection);
    if (const auto space = disk.space();
        space && disk.logs_writes() && room_on(*space, {}, 0) == Room::None)
      return false;
    queue::Lock lock(connection, table);
    try {
      const bool trimmed = lock.acquire(0s) && trim(connection, table);
      lock.release();
      if (trimmed) return true;
    } catch (const db::Error&) {
      connection.run("ROLLBACK");
      lock.release();
      throw;
    }
  }
  return false;
}

}  // namespace weeklyd::drain
