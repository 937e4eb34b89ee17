#include <fmt/core.h>

#include <array>

#include "mysql/client/sql.h"
#include "mysql/queue/queue.h"
#include "mysql/queue/row_guard.h"

namespace weeklyd::mysql {
namespace {

/// A failover would strand the rows of the former host, since Q4M does not replicate them safely.
void require_one_host(const config::Table& table) {
  const config::Server& server = table.server;
  if (server.addresses.size() == 1) return;
  std::vector<std::string> queues;
  for (std::size_t i = 1; i <= server.addresses.size(); ++i)
    queues.push_back(fmt::format("{{server: {}{}, table: {}}}", server.name, i, table.name));
  throw needs_person(fmt::format(
      "{} is a Q4M table, whose rows stay on the host that took them, so server {} cannot be a "
      "list of hosts; make each host a server, and drain them all with 'from: [{}]'",
      table.label(), server.name, join(queues, ", ")));
}

/// A Q4M table. queue_wait() is only the doorbell: rows are read and deleted in bulk, outside
/// owner mode. Sends only SQL that MySQL 5.1 to 8.0 all know.
class Q4mQueue final : public Queue {
 public:
  Q4mQueue(Connection& connection, Description description, const config::Table& table)
      : Queue(connection, std::move(description)) {
    require_one_host(table);
    if (table.name.find_first_of(".:") != std::string::npos) {
      throw needs_person(
          fmt::format("queue_wait() cannot name {}: to it, '.' starts a table and ':' a condition; "
                      "rename the table",
                      table.label()));
    }
    // Where the engine is absent, queue_wait() is somebody's own function, and may know views.
    if (is_view() &&
        !connection.rows("SELECT 1 FROM information_schema.ENGINES WHERE ENGINE = 'QUEUE'")
             .empty()) {
      throw needs_person(table.label() +
                         " is a view, on which queue_wait() cannot wait; name the Q4M table "
                         "itself, and use 'columns' and 'ignore'");
    }
    // It looks for the table's file, so it does not fold the name as the server does.
    wait_name_ =
        literal(connection
                    .row(fmt::format("SELECT IF(@@lower_case_table_names = 1, LOWER({0}), {0})",
                                     literal(table.name)))
                    .text());
  }

  [[nodiscard]] bool is_q4m() const override { return true; }

  Window await(WindowSize& size, const Preview& preview, const std::stop_token& stop) override {
    // An ALTER beside a waiter loses later inserts. FOR UPDATE keeps it out with a metadata lock,
    // and where there are none, nobody may wait.
    if (connection().is_mysql_5_1()) return Queue::await(size, preview, stop);
    // The abort must follow every wait, since the next wait would delete the row that this one
    // owns. If anything here fails, the connection is dropped, and that returns the row as well.
    const std::array<std::string, 3> doorbell = {
        fmt::format("SELECT 1 FROM {} LIMIT 0 FOR UPDATE", quoted_name()),
        fmt::format("SELECT queue_wait({}, 1)", wait_name_), "SELECT queue_abort()"};
    return read_after(doorbell, size, preview);
  }

  std::optional<std::uint64_t> depth(Duration /*budget*/) override {
    // Two deletes of the same rows at once can leave Q4M's counter below zero; then rows are
    // counted one by one.
    const auto count =
        connection().row("SELECT COUNT(*) FROM " + quoted_name()).number<std::int64_t>();
    if (count >= 0) return count;
    return connection()
        .row(fmt::format("SELECT COUNT(*) FROM {} WHERE RAND() < 2", quoted_name()))
        .number();
  }

  [[nodiscard]] std::size_t removal_limit() const override {
    const std::size_t limit = connection().statement_limit();
    const std::size_t fixed = 2 * projection().fingerprint_expression().size() + kKiB;
    return std::max((limit - std::min(limit, fixed)) / kGuardBytesPerRow, 1UZ);
  }

  void rehearse_wait() override {
    if (connection().is_mysql_5_1()) return;
    rehearse(connection(), "SELECT queue_wait('', 0)");
    constexpr unsigned kNotInOwnerMode = 1123;  // So the function is there.
    rehearse(connection(), "SELECT queue_abort()", kNotInOwnerMode);
  }

 private:
  /// Q4M returns rows in the order of their inserts, and ORDER BY corrupts its TEXT values.
  [[nodiscard]] std::string oldest_first() const override { return ""; }

  /// Q4M has no row locks, so the statement itself must recognise the rows.
  Removal remove(const Window& window, Rows rows) override {
    return {fmt::format("DELETE FROM {} WHERE {} LIMIT {}", quoted_name(),
                        row_guard_sql(projection(), window, rows), rows.size())};
  }

  std::string wait_name_;  ///< As an SQL literal.
};

}  // namespace

std::unique_ptr<Queue> open_q4m(Connection& connection, Description description,
                                const config::Table& table) {
  return std::make_unique<Q4mQueue>(connection, std::move(description), table);
}

}  // namespace weeklyd::mysql
