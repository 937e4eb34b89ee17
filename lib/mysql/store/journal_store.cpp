#include "mysql/store/journal_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/units.h"
#include "mysql/client/sql.h"
#include "mysql/store/own_tables.h"

namespace weeklyd::mysql {
namespace {

using deliver::Entry;
using deliver::Gap;
using deliver::JournalHead;
using deliver::JournalState;

class JournalStore final : public deliver::JournalStore {
 public:
  JournalStore(Connection& connection, const std::string& queue_table)
      : connection_(connection), queue_table_(literal(queue_table)) {}

  bool exists() override { return exist(connection_, journal_tables()); }
  void create() override { ensure(connection_, journal_tables()); }
  UnixTime now() override { return connection_.row("SELECT UNIX_TIMESTAMP()").time(); }

  std::optional<JournalState> read_state() override {
    const auto rows = connection_.rows_unless(
        {code::kNoSuchTable},
        "SELECT identity, NULLIF(former_identity, identity), forked_at, trimmed_seq, "
        "IF(trimmed_seq, trimmed_token, ''), trimmed_at, trimmed_rows, trimmed_bytes, rewound_to, "
        "troubled_at, gap_from, gap_to, hole_token, healed_to, fork_lacks_to, was_off FROM "
        "weeklyd_journal_state WHERE queue_table = " +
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
    if (!row.text(12).starts_with('-'))
      state.hole = row.text(12).substr(0, row.text(12).find('\0'));
    if (row.time(13) != UnixTime()) state.healed_gap = {UnixTime(), row.time(13)};
    return state;
  }

  void create_state(const std::string& identity) override {
    connection_.run(fmt::format(
        "INSERT INTO weeklyd_journal_state (queue_table, identity, former_identity, trimmed_token)"
        " VALUES ({0}, {1}, {1}, '')",
        queue_table_, literal(identity, "binary")));
  }

  void write_state(const JournalState& state, bool troubled) override {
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

  void add_gap(Gap gap) override {
    connection_.run(update_sql(fmt::format(
        "gap_from = IF(gap_to, LEAST(gap_from, {0}), {0}), gap_to = GREATEST(gap_to, {1})",
        seconds_of(gap.from), seconds_of(gap.to))));
  }

  void heal_gap(std::optional<Gap> rest) override {
    const Gap gap = rest.value_or(Gap());
    connection_.run(update_sql(fmt::format("healed_to = gap_to, gap_from = {}, gap_to = {}",
                                           seconds_of(gap.from), seconds_of(gap.to))));
  }

  void clear_gap() override {
    connection_.run(update_sql("healed_to = 0, gap_from = 0, gap_to = 0"));
  }

  std::optional<Duration> time_since_trouble() override {
    const auto rows = connection_.rows_unless({code::kNoSuchTable, code::kTableDenied},
                                              "SELECT UNIX_TIMESTAMP() - MAX(troubled_at) FROM "
                                              "weeklyd_journal_state WHERE troubled_at > 0");
    if (rows.empty() || !rows[0].values.at(0)) return std::nullopt;
    return std::chrono::seconds(rows[0].number<long>());
  }

  std::optional<JournalHead> read_head() override {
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

  void write_head(const JournalHead& head) override {
    ensure(connection_, journal_head_tables());
    const std::string values =
        fmt::format("identity = {}, destination_table = {}, skipped_to = {}, keep_seconds = {}, {}",
                    literal(head.identity, "binary"), literal(head.destination_table),
                    seconds_of(head.skipped_to), head.keep / 1s, head_assignments(head.newest));
    connection_.run(fmt::format(
        "INSERT INTO weeklyd_journal_heads SET queue_table = {0}, {1} ON DUPLICATE KEY UPDATE {1}",
        queue_table_, values));
  }

  std::optional<Entry> newest() override {
    const std::vector<Entry> entries = select("ORDER BY seq DESC LIMIT 1");
    return entries.empty() ? std::nullopt : std::optional(entries[0]);
  }

  std::vector<Entry> after(std::uint64_t seq, std::size_t count) override {
    return select(fmt::format("AND seq > {} ORDER BY seq LIMIT {}", seq, count));
  }

  std::map<std::uint64_t, std::string> payloads(std::uint64_t first, std::uint64_t last) override {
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

  UnixTime append(const Entry& entry, std::string_view payload, bool as_head) override {
    const std::size_t part_size =
        std::min(connection_.statement_limit() / 3, kMiB);  // Quoting may double it.
    for (std::size_t part = 0;; ++part) {
      std::string sql = (part == 0 ? "BEGIN;" : "") + insert_sql(entry, part);
      const std::string_view bytes = payload.substr(part * part_size, part_size);
      // From this size, parsing a literal takes the server longer than another round trip.
      const bool large = bytes.size() * 5ns > connection_.round_trip() + 100us;
      if (large && connection_.assign("@part", bytes)) {
        sql += "@part";
      } else {
        append_literal(sql, bytes, "binary");
      }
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

  void rehearse_append(const Entry& entry) override {
    connection_.run(fmt::format("BEGIN; {}''); ROLLBACK", insert_sql(entry, 0)));
  }

  void trim_through(const Entry& entry) override {
    connection_.run(fmt::format(
        "BEGIN; DELETE FROM weeklyd_journal WHERE queue_table = {} AND seq <= {}; {}; COMMIT",
        queue_table_, entry.seq, trimmed_sql(entry)));
  }

  bool remove_some() override {
    const std::vector<Entry> entries = after(0, 1000);
    if (entries.empty()) return false;
    const auto last = std::ranges::find_if(entries, [&](const Entry& entry) {
      return entry.total_bytes - entries[0].total_bytes > 8 * kMiB;
    });
    connection_.run(fmt::format("DELETE FROM weeklyd_journal WHERE queue_table = {} AND seq <= {}",
                                queue_table_, std::prev(last)->seq));
    return true;
  }

  std::uint64_t free_in_file() override {
    // MySQL 8 would answer from a cache, for a day.
    if (connection_.flavour() == Flavour::MySql && connection_.version() >= 80003)
      connection_.run("SET information_schema_stats_expiry = 0");
    return connection_
        .row(
            "SELECT MAX(DATA_FREE) FROM information_schema.TABLES"
            " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'weeklyd_journal'")
        .number();
  }

 private:
  std::vector<Entry> select(std::string_view rest) {
    std::vector<Entry> entries;
    for (const Record& row : connection_.rows(
             fmt::format("SELECT seq, token, replaced, after_hole, written_at, total_rows, "
                         "total_bytes FROM weeklyd_journal WHERE queue_table = {} AND part = 0 {}",
                         queue_table_, rest))) {
      entries.push_back({row.number(0), row.text(1), row.text(2), row.number(3) != 0, row.time(4),
                         row.number(5), row.number(6)});
    }
    return entries;
  }

  static std::string written_at_sql(const Entry& entry) {
    return entry.written_at == UnixTime() ? "UNIX_TIMESTAMP()"
                                          : std::to_string(seconds_of(entry.written_at));
  }

  /// It lacks the payload and the closing bracket.
  [[nodiscard]] std::string insert_sql(const Entry& entry, std::size_t part) const {
    return fmt::format(
        "INSERT INTO weeklyd_journal (queue_table, seq, part, token, replaced, after_hole, "
        "written_at, total_rows, total_bytes, payload) VALUES ({}, {}, {}, {}, {}, {:d}, {}, {}, "
        "{}, ",
        queue_table_, entry.seq, part, literal(entry.token, "binary"),
        literal(entry.replaced, "binary"), entry.after_hole, written_at_sql(entry),
        entry.total_rows, entry.total_bytes);
  }

  [[nodiscard]] std::string update_sql(std::string_view assignments) const {
    return fmt::format("UPDATE weeklyd_journal_state SET {} WHERE queue_table = {}", assignments,
                       queue_table_);
  }

  [[nodiscard]] std::string trimmed_sql(const Entry& entry) const {
    return update_sql(
        fmt::format("trimmed_seq = {}, trimmed_token = {}, trimmed_at = {}, trimmed_rows = {}, "
                    "trimmed_bytes = {}",
                    entry.seq, literal(entry.token, "binary"), seconds_of(entry.written_at),
                    entry.total_rows, entry.total_bytes));
  }

  /// Any change to the head counts as serving the queue.
  static std::string head_assignments(const Entry& entry) {
    return fmt::format(
        "seq = {}, token = {}, written_at = {}, total_rows = {}, total_bytes = {},"
        " served_at = UNIX_TIMESTAMP()",
        entry.seq, literal(entry.token, "binary"), written_at_sql(entry), entry.total_rows,
        entry.total_bytes);
  }

  [[nodiscard]] std::string advance_head_sql(const Entry& entry) const {
    return fmt::format("UPDATE weeklyd_journal_heads SET {} WHERE queue_table = {}",
                       head_assignments(entry), queue_table_);
  }

  Connection& connection_;
  std::string queue_table_;  ///< As an SQL literal.
};

}  // namespace

std::unique_ptr<deliver::JournalStore> open_journal(Connection& connection,
                                                    const std::string& queue_table) {
  return std::make_unique<JournalStore>(connection, queue_table);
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
