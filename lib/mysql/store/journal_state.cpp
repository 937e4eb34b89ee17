// A queue's rows in weeklyd_journal_state and weeklyd_journal_heads.

#include "mysql/store/journal_store.h"

#include <fmt/core.h>

#include "mysql/client/sql.h"
#include "mysql/store/own_tables.h"

namespace weeklyd::mysql {

std::optional<JournalState> JournalStore::read_state() {
  const auto rows = connection_.rows_unless(
      {code::kNoSuchTable},
      "SELECT identity, NULLIF(former_identity, identity), forked_at, trimmed_seq, IF(trimmed_seq, "
      "trimmed_token, ''),"
      " trimmed_at, trimmed_rows, trimmed_bytes, rewound_to, troubled_at, gap_from, gap_to, "
      "hole_token, healed_to, fork_lacks_to, was_off"
      " FROM weeklyd_journal_state WHERE queue_table = " +
          queue_table_);
  if (rows.empty()) return std::nullopt;
  const Record& row = rows[0];
  JournalState state{.identity = row.text(0),
                     .former_identity = row.text(1),
                     .forked_at = row.number(2),
                     .fork_lacks_to = row.time(14),
                     .was_off = row.number(15) != 0,
                     .trimmed = {.seq = row.number(3),
                                 .token = row.text(4),
                                 .written_at = row.time(5),
                                 .total_rows = row.number(6),
                                 .total_bytes = row.number(7)},
                     .cursor = parse_number<std::uint64_t>(row.text(8)),
                     .troubled_at = row.time(9)};
  if (row.time(11) != UnixTime()) state.gap = {row.time(10), row.time(11)};
  if (!row.text(12).starts_with('-')) state.hole = row.text(12).substr(0, row.text(12).find('\0'));
  if (row.time(13) != UnixTime()) state.healed_gap = {UnixTime(), row.time(13)};
  return state;
}

void JournalStore::create_state(const std::string& identity) {
  connection_.run(fmt::format(
      "INSERT INTO weeklyd_journal_state (queue_table, identity, former_identity, trimmed_token)"
      " VALUES ({0}, {1}, {1}, '')",
      queue_table_, literal(identity, "binary")));
}

void JournalStore::write_state(const JournalState& state, bool troubled) {
  connection_.run(update_sql(fmt::format(
      "identity = {}, former_identity = {}, forked_at = {}, fork_lacks_to = {}, was_off = {:d}, "
      "rewound_to = {}, hole_token = {}{}",
      literal(state.identity, "binary"),
      literal(state.former_identity.empty() ? state.identity : state.former_identity, "binary"),
      state.forked_at, seconds_of(state.fork_lacks_to), state.was_off,
      state.cursor ? std::to_string(*state.cursor) : "-1",
      literal(state.hole.value_or("-"), "binary"),
      troubled ? ", troubled_at = UNIX_TIMESTAMP()" : "")));
}

void JournalStore::add_gap(Gap gap) {
  connection_.run(update_sql(fmt::format(
      "gap_from = IF(gap_to, LEAST(gap_from, {0}), {0}), gap_to = GREATEST(gap_to, {1})",
      seconds_of(gap.from), seconds_of(gap.to))));
}

void JournalStore::clear_gap() {
  connection_.run(update_sql("healed_to = 0, gap_from = 0, gap_to = 0"));
}

void JournalStore::heal_gap(std::optional<Gap> rest) {
  const Gap gap = rest.value_or(Gap());
  connection_.run(update_sql(fmt::format("healed_to = gap_to, gap_from = {}, gap_to = {}",
                                         seconds_of(gap.from), seconds_of(gap.to))));
}

std::string JournalStore::trimmed_sql(const Entry& entry) const {
  return update_sql(
      fmt::format("trimmed_seq = {}, trimmed_token = {}, trimmed_at = {}, trimmed_rows = {}, "
                  "trimmed_bytes = {}",
                  entry.seq, literal(entry.token, "binary"), seconds_of(entry.written_at),
                  entry.total_rows, entry.total_bytes));
}

std::string JournalStore::update_sql(std::string_view assignments) const {
  return fmt::format("UPDATE weeklyd_journal_state SET {} WHERE queue_table = {}", assignments,
                     queue_table_);
}

std::optional<Duration> JournalStore::time_since_trouble() {
  const auto rows = connection_.rows_unless(
      {code::kNoSuchTable, code::kTableDenied},
      "SELECT UNIX_TIMESTAMP() - MAX(troubled_at) FROM weeklyd_journal_state"
      " WHERE troubled_at > 0");
  if (rows.empty() || !rows[0].values.at(0)) return std::nullopt;
  return std::chrono::seconds(rows[0].number<long>());
}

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
