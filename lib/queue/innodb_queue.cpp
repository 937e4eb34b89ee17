#include "queue/innodb_queue.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/sql.h"

namespace weeklyd::queue {
namespace {

std::size_t find_key(const db::Table& table, const std::string& label) {
  const bool keyed = !table.indexes.empty() && table.indexes[0].name == "PRIMARY";
  if (keyed && table.indexes[0].columns.size() == 1) {
    const auto key = db::find_column(table.columns, table.indexes[0].columns[0]);
    if (key && table.columns[*key].auto_increment()) return *key;
  }
  throw db::Error(
      db::ErrorClass::NeedsPerson,
      fmt::format("InnoDB queue {} needs an auto-increment primary key for its order: ALTER TABLE "
                  "{} {}ADD queue_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY;",
                  label, db::quote_name(table.name), keyed ? "DROP PRIMARY KEY, " : ""));
}

/// READ COMMITTED takes no gap locks, which producers would wait for. A statement-based binary log
/// forbids it; REPEATABLE READ is then the next best. Neither sees an uncommitted insert.
void set_isolation(db::Connection& connection) {
  const bool statement_log =
      connection.row("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'").number() == 1;
  connection.run(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}",
                             statement_log ? "REPEATABLE READ" : "READ COMMITTED"));
}

}  // namespace

InnoDbQueue::InnoDbQueue(db::Connection& connection, const config::Table& table)
    : Queue(connection, describe(connection, table.name, db::show_definition(table.name))),
      key_(find_key(Queue::table(), table.label())),
      quoted_key_(db::quote_name(columns()[key_].name)),
      counter_(connection, quoted_name(), quoted_key_) {
  set_isolation(connection);
}

Window InnoDbQueue::await(WindowSize& size, const Preview& preview, const std::stop_token& stop) {
  const TimePoint deadline = Clock::now() + 1s;
  const std::string poll = fmt::format("SELECT 1 FROM {} LIMIT 1", quoted_name());
  while (connection().rows(poll).empty()) {
    // The longer it has been quiet, the less a short delay matters.
    const Duration pause = std::clamp<Duration>((Clock::now() - last_row_) / 8, 2ms, 250ms);
    if (Clock::now() >= deadline || !sleep_for(pause, stop)) return empty_window();
  }
  last_row_ = Clock::now();
  return read(size, preview);
}

std::string InnoDbQueue::delete_statement(db::Rows rows, const std::string& guard) const {
  // Each key is named, and looked up: a range or a scan would meet rows that producers have not
  // committed. The guard is for a key that was reused after a TRUNCATE, or a row since updated.
  std::string sql = fmt::format("DELETE {0} FROM {0} FORCE INDEX (PRIMARY) WHERE {1} IN (",
                                quoted_name(), quoted_key_);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    sql.append(row == 0 ? "" : ",").append(rows.value(row, key_).value_or("NULL"));
  }
  return sql.append(") AND ").append(guard);
}

}  // namespace weeklyd::queue
