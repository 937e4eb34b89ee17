#include "mysql/store/journal.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/row_format.h"
#include "core/units.h"
#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

std::optional<RowBuffer> try_decode(const std::string& payload) {
  try {
    return decode_rows(payload);
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

}  // namespace

Payload::Payload(Rows from) : bytes(compress(encode_rows(from))), rows(from.size()) {}

std::uint64_t Payload::size_on_disk() const {
  constexpr std::uint64_t kPage = 16 * kKiB;
  constexpr std::uint64_t kOtherColumns = 150;
  constexpr std::uint64_t kFilledTo = 15'200;
  // A record that would fill half a page has its payload on pages of its own.
  const std::uint64_t record = bytes.size() + kOtherColumns;
  if (record < kPage / 2 - 64) return kPage / std::max<std::uint64_t>(kFilledTo / record, 2);
  constexpr std::uint64_t kOnOwnPage = 16'000;
  return (bytes.size() + kOnOwnPage - 1) / kOnOwnPage * kPage * 33 / 32 + kOtherColumns;
}

Journal::Journal(Connection& connection, const std::string& queue_table)
    : connection_(connection), queue_table_(literal(queue_table)) {}

std::vector<Entry> Journal::select(std::string_view rest) {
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

std::optional<Entry> Journal::newest() {
  const std::vector<Entry> entries = select("ORDER BY seq DESC LIMIT 1");
  return entries.empty() ? std::nullopt : std::optional(entries[0]);
}

std::optional<Entry> Journal::find(std::uint64_t seq) {
  const std::vector<Entry> entries = select(fmt::format("AND seq = {}", seq));
  return entries.empty() ? std::nullopt : std::optional(entries[0]);
}

std::vector<Entry> Journal::after(std::uint64_t seq, std::size_t count) {
  return select(fmt::format("AND seq > {} ORDER BY seq LIMIT {}", seq, count));
}

std::optional<Stretch> Journal::read_after(const Entry& previous, std::size_t rows) {
  std::vector<Entry> entries = after(previous.seq, std::min<std::size_t>(rows, 4000));
  if (entries.empty()) return std::nullopt;
  std::size_t count = 1;
  while (count < entries.size() && entries[count].total_bytes - previous.total_bytes <= 6 * kMiB &&
         entries[count - 1].total_rows - previous.total_rows < rows) {
    ++count;
  }
  std::map<std::uint64_t, std::string> payloads;
  connection_.run(fmt::format("SELECT seq, payload FROM weeklyd_journal WHERE queue_table = {} "
                              "AND seq >= {} AND seq <= {} ORDER BY seq, part",
                              queue_table_, entries[0].seq, entries[count - 1].seq),
                  [&payloads](std::span<const Value> values) {
                    payloads[parse_number<std::uint64_t>(values[0].value_or("")).value_or(0)] +=
                        values[1].value_or("");
                  });
  const auto rows_of = [&](const Entry& entry) {
    return try_decode(std::exchange(payloads[entry.seq], {}));
  };

  auto first = rows_of(entries[0]);
  if (!first) return Stretch{{entries[0]}, {0}, RowBuffer(std::make_shared<Columns>()), true};
  Stretch stretch{{entries[0]}, {first->size()}, std::move(*first)};
  // The sizes above are of compressed entries.
  for (std::size_t i = 1; i < count && Rows(stretch.rows).bytes() < 4 * kMiB; ++i) {
    const auto more = rows_of(entries[i]);
    if (!more || more->columns() != stretch.rows.columns()) break;
    stretch.rows.append(Rows(*more));
    stretch.entries.push_back(entries[i]);
    stretch.ends.push_back(stretch.rows.size());
  }
  return stretch;
}

std::string Journal::insert_sql(const Entry& entry, std::size_t part,
                                std::string_view written_at) const {
  return fmt::format(
      "INSERT INTO weeklyd_journal (queue_table, seq, part, token, replaced, after_hole, "
      "written_at, total_rows, total_bytes, payload) VALUES ({}, {}, {}, {}, {}, {:d}, {}, {}, "
      "{}, ",
      queue_table_, entry.seq, part, literal(entry.token, "binary"),
      literal(entry.replaced, "binary"), entry.after_hole, written_at, entry.total_rows,
      entry.total_bytes);
}

void Journal::stand_in_for(const Entry& entry) {
  const std::string written_at = std::to_string(entry.written_at.time_since_epoch().count());
  connection_.run(fmt::format("BEGIN; {}''); COMMIT", insert_sql(entry, 0, written_at)));
}

void Journal::rehearse_append(Entry previous) {
  ++previous.seq;
  connection_.run(fmt::format("BEGIN; {}''); ROLLBACK", insert_sql(previous, 0, "0")));
}

Entry Journal::append(const Entry& previous, Entry entry, const Payload& rows,
                      const JournalHeadRow* head) {
  const std::string_view payload = rows.bytes;
  entry.seq = previous.seq + 1;
  entry.total_rows = previous.total_rows + rows.rows;
  entry.total_bytes = previous.total_bytes + rows.size_on_disk();

  const std::size_t part_size =
      std::min(connection_.statement_limit() / 3, kMiB);  // Quoting may double it.
  const std::size_t parts = (payload.size() + part_size - 1) / part_size;
  for (std::size_t part = 0; part < parts; ++part) {
    std::string sql = (part == 0 ? "BEGIN;" : "") + insert_sql(entry, part, "UNIX_TIMESTAMP()");
    append_literal(sql, payload.substr(part * part_size, part_size), "binary");
    sql += ");";
    const bool last = part + 1 == parts;
    if (last && head != nullptr) sql += head->advance_sql(entry) + ';';
    const Record now =
        connection_.row(sql.append(last ? "COMMIT;" : "") + "SELECT UNIX_TIMESTAMP()");
    if (last) entry.written_at = now.time();
  }
  return entry;
}

void Journal::trim_through(const Entry& entry, const JournalStateRow& state) {
  connection_.run(fmt::format(
      "BEGIN; DELETE FROM weeklyd_journal WHERE queue_table = {} AND seq <= {}; {}; COMMIT",
      queue_table_, entry.seq, state.trimmed_sql(entry)));
}

bool Journal::remove_some() {
  const std::vector<Entry> entries = after(0, 1000);
  if (entries.empty()) return false;
  const auto last = std::ranges::find_if(entries, [&](const Entry& entry) {
    return entry.total_bytes - entries[0].total_bytes > 8 * kMiB;
  });
  connection_.run(fmt::format("DELETE FROM weeklyd_journal WHERE queue_table = {} AND seq <= {}",
                              queue_table_, std::prev(last)->seq));
  return true;
}

std::uint64_t Journal::free_in_file() {
  // MySQL 8 would answer from a cache, for a day.
  if (connection_.flavour() == Flavour::MySql && connection_.version() >= 80003)
    connection_.run("SET information_schema_stats_expiry = 0");
  return connection_
      .row(
          "SELECT MAX(DATA_FREE) FROM information_schema.TABLES"
          " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'weeklyd_journal'")
      .number();
}

UnixTime Journal::now() { return connection_.row("SELECT UNIX_TIMESTAMP()").time(); }

}  // namespace weeklyd::mysql
