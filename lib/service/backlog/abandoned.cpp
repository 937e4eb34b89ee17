#include "service/backlog/sampler.h"

#include <algorithm>

#include "core/log.h"
#include "deliver/journal/limits.h"
#include "mysql/client/data_disk.h"
#include "mysql/queue/lock.h"
#include "mysql/store/journal_store.h"

namespace weeklyd::service {
namespace {

/// A daemon records its presence once an hour.
constexpr auto kUnserved = 7 * 24h + 1h;

/// Under the queue's lock.
bool trim(mysql::Connection& connection, const std::string& table) {
  const auto journal = mysql::open_journal(connection, table);
  const auto state = journal->read_state();
  const auto head = journal->read_head();
  // A daemon may have come and gone since the first look.
  if (!state || !head || mysql::PauseMark(connection, table).age() ||
      !std::ranges::contains(mysql::unserved_queues(connection, kUnserved), table)) {
    return false;
  }
  if (!deliver::trim_oldest(*journal, *state, head->newest,
                            {.keep = head->keep, .max_size = UINT64_MAX}))
    return false;
  if (!journal->newest())
    log::info("the journal of {}, which no daemon has served for a week, has aged out", table);
  return true;
}

}  // namespace

bool trim_abandoned_journals(mysql::Connection& connection,
                             const std::function<bool(const std::string& table)>& is_ours) {
  for (const std::string& table : mysql::unserved_queues(connection, kUnserved)) {
    if (is_ours(table)) continue;
    const mysql::DataDisk disk(connection);
    if (const auto space = disk.space();
        space && disk.logs_writes() && deliver::room_on(*space, {}, 0) == deliver::Room::None)
      return false;
    mysql::Lock lock(connection, table);
    try {
      const bool trimmed = lock.acquire(0s) && trim(connection, table);
      lock.release();
      if (trimmed) return true;
    } catch (const Error&) {
      connection.run("ROLLBACK");
      lock.release();
      throw;
    }
  }
  return false;
}

}  // namespace weeklyd::service
