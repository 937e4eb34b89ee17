#include "queue/q4m_queue.h"

#include <fmt/core.h>

#include <array>

#include "db/sql.h"

namespace weeklyd::queue {

Q4mQueue::Q4mQueue(db::Connection& connection, const config::Table& table)
    : Queue(connection,
            describe(connection, table.name,
                     fmt::format("SELECT * FROM {} LIMIT 0", db::quote_name(table.name)))) {
  if (table.name.find_first_of(".:") != std::string::npos) {
    throw db::Error(db::ErrorClass::NeedsPerson,
                    fmt::format("queue_wait() cannot name {}: to it, '.' starts a table and ':' a "
                                "condition; rename the table",
                                table.label()));
  }
}

Window Q4mQueue::await(WindowSize& size, const Preview& preview, const std::stop_token& /*stop*/) {
  // FOR UPDATE takes a metadata lock: an ALTER beside a waiter would lose later inserts.
  // The abort must follow every wait, since the next wait would delete the row that this one owns.
  // If anything here fails, the connection is dropped, and that returns the row as well.
  const std::array<std::string, 3> doorbell = {
      fmt::format("SELECT 1 FROM {} LIMIT 0 FOR UPDATE", quoted_name()),
      fmt::format("SELECT queue_wait({}, 1)", db::literal(table().name)), "SELECT queue_abort()"};
  return read_after(doorbell, size, preview);
}

std::optional<std::uint64_t> Q4mQueue::depth() {
  // Two deletes of the same rows at once can leave Q4M's counter below zero; then rows are
  // counted one by one.
  const auto count =
      connection().row("SELECT COUNT(*) FROM " + quoted_name()).number<std::int64_t>();
  if (count >= 0) return count;
  return connection()
      .row(fmt::format("SELECT COUNT(*) FROM {} WHERE RAND() < 2", quoted_name()))
      .number();
}

void Q4mQueue::rehearse_wait() {
  db::rehearse(connection(), "SELECT queue_wait('', 0)");
  try {
    db::rehearse(connection(), "SELECT queue_abort()");
  } catch (const db::Error& error) {
    constexpr unsigned kNotInOwnerMode = 1123;  // So the function is there.
    if (error.code() != kNotInOwnerMode) throw;
  }
}

std::string Q4mQueue::delete_statement(db::Rows rows, const std::string& guard) const {
  return fmt::format("DELETE FROM {} WHERE {} LIMIT {}", quoted_name(), guard, rows.size());
}

}  // namespace weeklyd::queue
