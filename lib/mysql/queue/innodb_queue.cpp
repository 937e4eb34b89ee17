#include <fmt/core.h>

#include <algorithm>

#include "mysql/client/row_counter.h"
#include "mysql/client/sql.h"
#include "mysql/queue/order.h"
#include "mysql/queue/removal_by_key.h"

namespace weeklyd::mysql {
namespace {

/// READ COMMITTED takes no gap locks, which producers would wait for. A statement-based binary log
/// forbids it; REPEATABLE READ is then the next best. Neither sees an uncommitted insert.
void set_isolation(Connection& connection, bool statement_log) {
  connection.run(fmt::format("SET SESSION TRANSACTION ISOLATION LEVEL {}",
                             statement_log ? "REPEATABLE READ" : "READ COMMITTED"));
}

/// An InnoDB table with a primary key. It is polled. Rows may commit out of order, so there is no
/// cursor: every read starts from the first.
class InnoDbQueue final : public Queue {
 public:
  InnoDbQueue(Connection& connection, Description described, const config::Queue& config)
      : Queue(connection, std::move(described)),
        order_(find_order(description(), config)),
        config_(config.table),
        statement_log_(
            connection.row("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'").number() == 1),
        counter_(connection, fmt::format("FROM {} WHERE 1", quoted_name()), column_to_count_by()) {
    set_isolation(connection, statement_log_);
  }

  [[nodiscard]] deliver::Shape shape() const override {
    deliver::Shape shape = Queue::shape();
    const std::size_t ordering = order_.sorted_by[0];
    shape.sequence = order_.counter;
    shape.ties = order_.ties;
    shape.bookkeeping = {columns()[ordering].name};
    if (order_.primary_key.size() == 1)
      shape.bookkeeping.push_back(columns()[order_.primary_key[0]].name);
    const Family family = columns()[ordering].type.family;
    if (!shape.enqueued_at && (family == Family::Timestamp || family == Family::DateTime))
      shape.enqueued_at = ordering;
    return shape;
  }

  [[nodiscard]] std::string missing_index() const override {
    if (is_view() || !order_.index.empty()) return "";
    return fmt::format("ALTER TABLE {} ADD INDEX ({});", quoted_name(),
                       join(quoted(order_.sorted_by), ", "));
  }

  std::optional<std::uint64_t> depth(Duration budget) override { return counter_.count(budget); }
  [[nodiscard]] bool is_q4m() const override { return false; }

  [[nodiscard]] std::size_t removal_limit() const override { return by_key().limit(); }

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
  [[nodiscard]] std::vector<std::string> quoted(std::span<const std::size_t> indexes) const {
    std::vector<std::string> names;
    for (const std::size_t index : indexes)
      names.push_back(quote_name(table().columns[index].name));
    return names;
  }

  [[nodiscard]] const Column& column_to_count_by() const {
    const Column& key = table().columns[order_.primary_key[0]];
    const bool by_key =
        order_.index.empty() && key.type.members.empty() && key.type.family != Family::Real;
    return by_key ? key : table().columns[order_.sorted_by[0]];
  }

  [[nodiscard]] std::string oldest_first() const override {
    // For a large window, the server would rather sort the whole table.
    const bool forced = !order_.index.empty() && order_.index != "PRIMARY";
    return fmt::format("{} ORDER BY {}",
                       forced ? " FORCE INDEX (" + quote_name(order_.index) + ')' : "",
                       join(quoted(order_.sorted_by), ", "));
  }

  [[nodiscard]] std::span<const std::size_t> primary_key() const override {
    return order_.primary_key;
  }

  [[nodiscard]] RemovalByKey by_key() const {
    return {connection(), description(), projection(), order_.primary_key, statement_log_};
  }
  Removal remove(const Window& window, Rows rows) override { return by_key().remove(window, rows); }

  QueueOrder order_;
  const config::Table config_;
  const bool statement_log_;
  RowCounter counter_;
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
                                   const config::Queue& config) {
  return std::make_unique<InnoDbQueue>(connection, std::move(description), config);
}

}  // namespace weeklyd::mysql
