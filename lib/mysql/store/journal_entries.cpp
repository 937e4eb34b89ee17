// The entries of a journal, in weeklyd_journal.

#include "mysql/store/journal_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/units.h"
#include "mysql/client/sql.h"
#include "mysql/store/own_tables.h"

namespace weeklyd::mysql {
JournalStore::JournalStore(Connection& connection, const std::string& queue_table)
    : connection_(connection), queue_table_(literal(queue_table)) {}

bool JournalStore::exists() { return exist(connection_, journal_tables()); }

void JournalStore::create() { ensure(connection_, journal_tables()); }

std::vector<Entry> JournalStore::select(std::string_view rest) {
  std::vector<Entry> entries;
  for (const Record& row :
       connection_.rows(fmt::format("SELECT seq, token, replaced, after_hole, written_at, "
                                    "total_rows, total_bytes FROM weeklyd_journal"
                                    " WHERE queue_table = {} AND part = 0 {}",
                                    queue_table_, rest))) {
    entries.push_back({row.number(0), row.text(1), row.text(2), row.number(3) != 0, row.time(4),
                       row.number(5), row.number(6)});
  }
  return entries;
}

std::optional<Entry> JournalStore::newest() {
  const std::vector<Entry> entries = select("ORDER BY seq DESC LIMIT 1");
  return entries.empty() ? std::nullopt : std::optional(entries[0]);
}

std::vector<Entry> JournalStore::after(std::uint64_t seq, std::size_t count) {
  return select(fmt::format("AND seq > {} ORDER BY seq LIMIT {}", seq, count));
}

std::map<std::uint64_t, std::string> JournalStore::payloads(std::uint64_t first,
                                                            std::uint64_t last) {
  std::map<std::uint64_t, std::string> payloads;
  connection_.run(fmt::format("SELECT seq, payload FROM weeklyd_journal WHERE queue_table = {} "
                              "AND seq >= {} AND seq <= {} ORDER BY seq, part",
                              queue_table_, first, last),
                  [&payloads](std::span<const Value> values) {
                    payloads[parse_number<std::uint64_t>(values[0].value_or("")).value_or(0)] +=
                        values[1].value_or("");
                  });
  return payloads;
}

std::string JournalStore::written_at_sql(const Entry& entry) {
  return entry.written_at == UnixTime() ? "UNIX_TIMESTAMP()"
                                        : std::to_string(seconds_of(entry.written_at));
}

std::string JournalStore::insert_sql(const Entry& entry, std::size_t part) const {
  return fmt::format(
      "INSERT INTO weeklyd_journal (queue_table, seq, part, token, replaced, after_hole, "
      "written_at, total_rows, total_bytes, payload) VALUES ({}, {}, {}, {}, {}, {:d}, {}, {}, "
      "{}, ",
      queue_table_, entry.seq, part, literal(entry.token, "binary"),
      literal(entry.replaced, "binary"), entry.after_hole, written_at_sql(entry), entry.total_rows,
      entry.total_bytes);
}

void JournalStore::rehearse_append(const Entry& entry) {
  connection_.run(fmt::format("BEGIN; {}''); ROLLBACK", insert_sql(entry, 0)));
}

UnixTime JournalStore::append(const Entry& entry, std::string_view payload, bool as_head) {
  const std::size_t part_size =
      std::min(connection_.statement_limit() / 3, kMiB);  // Quoting may double it.
  for (std::size_t part = 0;; ++part) {
    std::string sql = (part == 0 ? "BEGIN;" : "") + insert_sql(entry, part);
    append_literal(sql, payload.substr(part * part_size, part_size), "binary");
    sql += ");";
    if ((part + 1) * part_size < payload.size()) {
      connection_.run(sql);
      continue;
    }
    if (as_head) sql += advance_head_sql(entry) + ';';
    const UnixTime now = connection_.row(sql.append("COMMIT;SELECT UNIX_TIMESTAMP()")).time();
    return entry.written_at == UnixTime() ? now : entry.written_at;
  }
}

void JournalStore::trim_through(const Entry& entry) {
  connection_.run(fmt::format(
      "BEGIN; DELETE FROM weeklyd_journal WHERE queue_table = {} AND seq <= {}; {}; COMMIT",
      queue_table_, entry.seq, trimmed_sql(entry)));
}

bool JournalStore::remove_some() {
  const std::vector<Entry> entries = after(0, 1000);
  if (entries.empty()) return false;
  const auto last = std::ranges::find_if(entries, [&](const Entry& entry) {
    return entry.total_bytes - entries[0].total_bytes > 8 * kMiB;
  });
  connection_.run(fmt::format("DELETE FROM weeklyd_journal WHERE queue_table = {} AND seq <= {}",
                              queue_table_, std::prev(last)->seq));
  return true;
}

std::uint64_t JournalStore::free_in_file() {
  // MySQL 8 would answer from a cache, for a day.
  if (connection_.flavour() == Flavour::MySql && connection_.version() >= 80003)
    connection_.run("SET information_schema_stats_expiry = 0");
  return connection_
      .row(
          "SELECT MAX(DATA_FREE) FROM information_schema.TABLES"
          " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'weeklyd_journal'")
      .number();
}

UnixTime JournalStore::now() { return connection_.row("SELECT UNIX_TIMESTAMP()").time(); }

}  // namespace weeklyd::mysql
