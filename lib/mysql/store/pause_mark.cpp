#include "mysql/store/pause_mark.h"

#include <fmt/core.h>

#include "mysql/client/sql.h"
#include "mysql/store/own_tables.h"

namespace weeklyd::mysql {

PauseMark::PauseMark(Connection& connection, const std::string& queue_table)
    : connection_(connection), queue_table_(literal(queue_table)) {}

std::optional<Duration> PauseMark::age() {
  const auto rows =
      connection_.rows_unless({code::kNoSuchTable},
                              "SELECT TIMESTAMPDIFF(MICROSECOND, paused_at, NOW(/*!50604 6*/)) "
                              "FROM weeklyd_pauses WHERE queue_table = " +
                                  queue_table_);
  if (rows.empty()) return std::nullopt;
  return std::chrono::microseconds(std::max(rows[0].number<long>(), 0L));
}

void PauseMark::set() {
  ensure(connection_, pause_tables());
  connection_.run(
      fmt::format("REPLACE INTO weeklyd_pauses (queue_table) VALUES ({})", queue_table_));
}

bool PauseMark::clear() {
  return age() && connection_.run("DELETE FROM weeklyd_pauses WHERE queue_table = " + queue_table_)
                          .back()
                          .affected > 0;
}

}  // namespace weeklyd::mysql
