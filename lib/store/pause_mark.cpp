#include "store/pause_mark.h"

#include <fmt/core.h>

#include "db/sql.h"
#include "store/own_tables.h"

namespace weeklyd::store {

PauseMark::PauseMark(db::Connection& connection, const std::string& queue_table)
    : connection_(connection), queue_table_(db::literal(queue_table)) {}

std::optional<PauseMark::Pause> PauseMark::read() {
  // A user who may not see the table cannot pause either, and `pause` says so.
  const auto rows = connection_.rows_unless({db::code::kNoSuchTable, db::code::kTableDenied},
                                            "SELECT token, TIMESTAMPDIFF(SECOND, paused_at, NOW()) "
                                            "FROM weeklyd_pauses WHERE queue_table = " +
                                                queue_table_);
  if (rows.empty()) return std::nullopt;
  return Pause{rows[0].text(0), std::chrono::seconds(rows[0].number<unsigned>(1))};
}

void PauseMark::set() {
  ensure(connection_, pause_tables());
  connection_.run(fmt::format("REPLACE INTO weeklyd_pauses (queue_table, token) VALUES ({}, {})",
                              queue_table_, db::literal(random_token())));
}

bool PauseMark::clear() {
  return read() && connection_.run("DELETE FROM weeklyd_pauses WHERE queue_table = " + queue_table_)
                           .back()
                           .affected > 0;
}

}  // namespace weeklyd::store
