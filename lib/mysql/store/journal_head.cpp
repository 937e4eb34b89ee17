#include "mysql/store/journal_head.h"

#include <fmt/core.h>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

std::string assignments_for(const Entry& entry) {
  return fmt::format(
      "seq = {}, token = {}, written_at = {}, total_rows = {}, total_bytes = {},"
      " served_at = UNIX_TIMESTAMP()",
      entry.seq, literal(entry.token, "binary"),
      entry.written_at == UnixTime() ? "UNIX_TIMESTAMP()"
                                     : std::to_string(seconds_of(entry.written_at)),
      entry.total_rows, entry.total_bytes);
}

}  // namespace

JournalHeadRow::JournalHeadRow(Connection& connection, const std::string& queue_table)
    : connection_(connection), queue_table_(literal(queue_table)) {}

std::optional<JournalHead> JournalHeadRow::read() {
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

void JournalHeadRow::write(const JournalHead& head) {
  const std::string values =
      fmt::format("identity = {}, destination_table = {}, skipped_to = {}, keep_seconds = {}, {}",
                  literal(head.identity, "binary"), literal(head.destination_table),
                  seconds_of(head.skipped_to), head.keep / 1s, assignments_for(head.newest));
  connection_.run(fmt::format(
      "INSERT INTO weeklyd_journal_heads SET queue_table = {0}, {1} ON DUPLICATE KEY UPDATE {1}",
      queue_table_, values));
}

std::string JournalHeadRow::advance_sql(const Entry& entry) const {
  return fmt::format("UPDATE weeklyd_journal_heads SET {} WHERE queue_table = {}",
                     assignments_for(entry), queue_table_);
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
