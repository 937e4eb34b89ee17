#include "queue/lock.h"

#include <fmt/core.h>

#include "db/sql.h"

namespace weeklyd::queue {
namespace {

/// Every spelling of one table must give one name, of at most 64 characters.
std::string lock_name(db::Connection& connection, const std::string& table) {
  const std::string full = fmt::format("CONCAT(DATABASE(), '.', {})", db::literal(table));
  return "weeklyd:" +
         md5(connection
                 .row(fmt::format("SELECT IF(@@lower_case_table_names, LOWER({0}), {0})", full))
                 .text());
}

}  // namespace

Lock::Lock(db::Connection& connection, const std::string& table)
    : connection_(connection), name_(db::literal(lock_name(connection, table))) {}

bool Lock::acquire(std::chrono::seconds patience) {
  held_ =
      held_ ||
      connection_.row(fmt::format("SELECT GET_LOCK({}, {})", name_, patience.count())).number() ==
          1;
  return held_;
}

void Lock::confirm() {
  held_ =
      connection_.row(fmt::format("SELECT IS_USED_LOCK({}) = CONNECTION_ID()", name_)).number() ==
      1;
  if (!held_) throw db::Outdated("the queue's lock was lost");
}

}  // namespace weeklyd::queue
