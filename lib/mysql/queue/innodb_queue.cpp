#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/row_counter.h"
#include "mysql/client/sql.h"
#include "mysql/queue/queue.h"

namespace weeklyd::mysql {
namespace {

std::size_t find_key(const Description& description, const std::string& label) {
  const Table& table = description.table;
  const std::string problem =
      fmt::format("InnoDB queue {} needs an auto-increment primary key for its order", label);
  if (table.engine.empty()) {  // A view has no indexes, but its results say what each column is.
    if (const auto key = description.definition.counter) return *key;
    throw needs_person(problem + ", and this view shows none");
  }
  const bool keyed = !table.indexes.empty() && table.indexes[0].name == "PRIMARY";
  if (keyed && table.indexes[0].columns.size() == 1) {
    const auto key = find_column(table.columns, table.indexes[0].columns[0]);
    if (key && table.columns[*key].auto_increment()) return *key;
  }
  if (keyed || std::ranges::any_of(table.columns, &Column::auto_increment)) {
    throw needs_person(
        problem + ", of one column; this table has another key, so give the producers a new table");
  }
  throw needs_person(fmt::format(
      "{}: ALTER TABLE {} ADD queue_id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY;",
      problem, quote_name(table.name)));
}

/// READ COMMITTED takes no gap locks, which producers would wait for. A statement-based binary log
/// forbids it; REPEATABLE READ is then the next best. Neither sees an uncommitted insert.
void set_isolation(Connection& connection) {
  const bool statement_log =
      connection.row("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'").number() == 1;
  connection.run(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}",
                             statement_log ? "REPEATABLE READ" : "READ COMMITTED"));
}

/// An InnoDB table whose primary key is one auto-increment column. It is polled. Keys may commit
/// out of order, so there is no cursor: every read starts from the lowest key.
class InnoDbQueue final : public Queue {
 public:
  InnoDbQueue(Connection& connection, Description described, const config::Table& table)
      : Queue(connection, std::move(described)),
        key_(find_key(description(), table.label())),
        quoted_key_(quote_name(columns()[key_].name)),
        config_(table),
        counter_(connection, fmt::format("FROM {} WHERE 1", quoted_name()), quoted_key_) {
    set_isolation(connection);
  }

  [[nodiscard]] std::optional<std::size_t> sequence_column() const override { return key_; }

  Window await(WindowSize& size, const Preview& preview, const std::stop_token& stop) override {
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

  std::optional<std::uint64_t> depth(Duration budget) override { return counter_.count(budget); }
  [[nodiscard]] bool sure_when_empty() const override { return true; }

  void rehearse_removal() override {
    Queue::rehearse_removal();
    std::vector<std::string> tables;
    for (const Record& row : connection().rows(cascades_sql(config_)))
      tables.push_back(row.text(0) + '.' + row.text(1));
    if (tables.empty()) return;
    throw needs_person(fmt::format(
        "{} is a live table and no queue: draining deletes its rows, and a foreign key cascades "
        "that to {}; have the application, or a trigger, copy each row into a queue of its own",
        config_.label(), join(tables, ", ")));
  }

 private:
  [[nodiscard]] std::string oldest_first() const override { return " ORDER BY " + quoted_key_; }

  [[nodiscard]] std::string delete_statement(Rows rows, const std::string& guard) const override {
    // Each key is named, and looked up: a range or a scan would meet rows that producers have not
    // committed. The guard is for a key that was reused after a TRUNCATE, or a row since updated.
    std::string sql = fmt::format("DELETE {0} FROM {0}{1} WHERE {2} IN (", quoted_name(),
                                  is_view() ? "" : " FORCE INDEX (PRIMARY)", quoted_key_);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      sql.append(row == 0 ? "" : ",").append(rows.value(row, key_).value_or("NULL"));
    }
    return sql.append(") AND ").append(guard);
  }

  std::size_t key_;
  std::string quoted_key_;
  const config::Table config_;
  RowCounter counter_;
  TimePoint last_row_ = Clock::now();
};

}  // namespace

std::string cascades_sql(const config::Table& table) {
  return fmt::format(
      "SELECT CONSTRAINT_SCHEMA, TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE "
      "DELETE_RULE IN ('CASCADE', 'SET NULL') AND UNIQUE_CONSTRAINT_SCHEMA = {} AND "
      "REFERENCED_TABLE_NAME = {}",
      literal(table.server.database), literal(table.name));
}

std::unique_ptr<Queue> open_innodb(Connection& connection, Description description,
                                   const config::Table& table) {
  return std::make_unique<InnoDbQueue>(connection, std::move(description), table);
}

}  // namespace weeklyd::mysql
