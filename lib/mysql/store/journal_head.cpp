// A queue's row in weeklyd_journal_heads.

#include "mysql/store/journal_store.h"

#include <fmt/core.h>

#include "mysql/client/sql.h"
#include "mysql/store/own_tables.h"

namespace weeklyd::mysql {

std::string JournalStore::head_assignments(const Entry& entry) {
  return fmt::format(
      "seq = {}, token = {}, written_at = {}, total_rows = {}, total_bytes = {},"
      " served_at = UNIX_TIMESTAMP()",
      entry.seq, literal(entry.token, "binary"), written_at_sql(entry), entry.total_rows,
      entry.total_bytes);
}

std::optional<JournalHead> JournalStore::read_head() {
  const auto rows = connection_.rows_unless(
      {code::kNoSuchTable, code::kTableDenied},
      "SELECT identity, seq, token, written_at, total_rows, total_bytes, destination_table,"
      " skipped_to, keep_seconds FROM weeklyd_journal_heads WHERE queue_table = " +
          queue_table_);
  if (rows.empty()) return std::nullopt;
  const Record& row = rows[0];
  return JournalHead{.identity = row.text(0),
                     .newest = {.seq = row.number(1),
                                .token = row.text(2),
                                .written_at = row.time(3),
                                .total_rows = row.number(4),
                                .total_bytes = row.number(5)},
                     .destination_table = row.text(6),
                     .skipped_to = row.time(7),
                     .keep = std::chrono::seconds(row.number<long>(8))};
}

void JournalStore::write_head(const JournalHead& head) {
  ensure(connection_, journal_head_tables());
  const std::string values =
      fmt::format("identity = {}, destination_table = {}, skipped_to = {}, keep_seconds = {}, {}",
                  literal(head.identity, "binary"), literal(head.destination_table),
                  seconds_of(head.skipped_to), head.keep / 1s, head_assignments(head.newest));
  connection_.run(fmt::format(
      "INSERT INTO weeklyd_journal_heads SET queue_table = {0}, {1} ON DUPLICATE KEY UPDATE {1}",
      queue_table_, values));
}

std::string JournalStore::advance_head_sql(const Entry& entry) const {
  return fmt::format("UPDATE weeklyd_journal_heads SET {} WHERE queue_table = {}",
                     head_assignments(entry), queue_table_);
}

std::vector<std::string> unserved_queues(Connection& connection, Duration length) {
  std::vector<std::string> tables;
  for (const Record& row : connection.rows_unless(
           {code::kNoSuchTable, code::kTableDenied},
           fmt::format(
               "SELECT queue_table FROM weeklyd_journal_heads JOIN weeklyd_journal_state"
               " USING (queue_table) WHERE seq > trimmed_seq AND served_at < UNIX_TIMESTAMP() - {}",
               length / 1s))) {
    tables.push_back(row.text());
  }
  return tables;
}

}  // namespace weeklyd::mysql
