#include "mysql/store/dead_letter_store.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "core/row_format.h"
#include "core/units.h"
#include "mysql/client/sql.h"
#include "mysql/store/letter_cause.h"
#include "mysql/store/own_tables.h"

namespace weeklyd::mysql {
namespace {

constexpr std::size_t kLongestReason = kKiB;

std::string bytes_literal(std::string_view bytes) { return literal(bytes, "binary"); }

std::string digest_for(const std::string& queue_table, const std::string& encoded_row,
                       deliver::Retry retry) {
  std::string digest = md5(queue_table + '\0' + encoded_row);
  if (retry != deliver::Retry::No) digest[0] = static_cast<char>(retry);
  return digest;
}

}  // namespace

LetterBox::LetterBox(Connection& connection, const std::string& queue_table,
                     const LetterFilter& filter)
    : connection_(connection),
      condition_("queue_table = " + literal(queue_table)),
      column_(filter.column) {
  if (filter.ids)
    condition_ += fmt::format(" AND id IN (0{}{})", filter.ids->empty() ? "" : ",",
                              fmt::join(*filter.ids, ","));
  if (filter.code) condition_ += fmt::format(" AND error_code = {}", *filter.code);
  for (const auto& row : connection.rows_unless(
           {code::kNoSuchTable}, "SELECT MAX(id), UNIX_TIMESTAMP() FROM weeklyd_dead_letters")) {
    last_ = row.number(0);
    const auto since = [now = row.number<long>(1)](Duration age) { return now - age / 1s; };
    if (filter.older_than)
      condition_ += fmt::format(" AND UNIX_TIMESTAMP(failed_at) <= {}", since(*filter.older_than));
    if (filter.newer_than)
      condition_ += fmt::format(" AND UNIX_TIMESTAMP(failed_at) > {}", since(*filter.newer_than));
  }
}

std::string LetterBox::rest() const {
  return fmt::format(
      "FROM weeklyd_dead_letters FORCE INDEX (PRIMARY) WHERE {} AND id > {} AND id <= {} ORDER BY "
      "id",
      condition_, seen_, last_);
}

std::vector<std::uint64_t> LetterBox::next_ids() {
  std::vector<std::uint64_t> ids;
  for (const Letter& letter : next_headings()) ids.push_back(letter.id);
  return ids;
}

std::vector<Letter> LetterBox::next_wanted(bool with_payloads) {
  std::vector<Letter> letters;
  while (letters.empty() && seen_ < last_) {
    letters = read(with_payloads);
    std::erase_if(letters, [this](const Letter& letter) {
      return column_ && !same_name(cause_of(letter).column, *column_);
    });
  }
  return letters;
}

std::vector<Letter> LetterBox::read(bool with_payloads) {
  constexpr std::size_t kMost = 2000;
  std::size_t count = with_payloads ? 0 : kMost;
  if (with_payloads) {
    std::size_t bytes = 0;
    for (const Record& size : connection_.rows(
             fmt::format("SELECT LENGTH(payload) * (more_parts + 1) {} LIMIT {}", rest(), kMost))) {
      if (bytes < 2 * kMiB) ++count;
      bytes += size.number();
    }
  }
  std::vector<Letter> letters;
  for (const Record& row : connection_.rows(
           fmt::format("SELECT id, failed_at, TIMESTAMPDIFF(SECOND, failed_at, NOW()), error_code, "
                       "error_message, {} {} LIMIT {}",
                       with_payloads ? "payload, more_parts, digest" : "'', 0", rest(), count))) {
    Letter& letter = letters.emplace_back(
        Letter{row.number(0), row.text(1), std::chrono::seconds(row.number<unsigned>(2)),
               row.number<unsigned>(3), row.text(4), row.text(5)});
    if (row.number(6) == 0) continue;
    connection_.run(
        fmt::format("SELECT payload FROM weeklyd_dead_letter_parts WHERE digest = {} ORDER BY part",
                    literal(row.text(7), "binary")),
        [&letter](std::span<const Value> part) { letter.payload += part[0].value_or(""); });
  }
  seen_ = letters.empty() ? last_ : letters.back().id;
  return letters;
}

std::uint64_t remove_letters(Connection& connection, std::span<const std::uint64_t> ids) {
  if (ids.empty()) return 0;
  return connection
      .run(fmt::format("BEGIN; DELETE FROM weeklyd_dead_letter_parts WHERE digest IN"
                       " (SELECT digest FROM weeklyd_dead_letters WHERE id IN ({0}));"
                       " DELETE FROM weeklyd_dead_letters WHERE id IN ({0}); COMMIT",
                       fmt::join(ids, ",")))
      .at(2)
      .affected;
}

DeadLetterStore::DeadLetterStore(Connection& connection, std::string pipeline,
                                 std::string queue_table)
    : connection_(connection),
      pipeline_(std::move(pipeline)),
      queue_table_(std::move(queue_table)),
      counter_(connection,
               "FROM weeklyd_dead_letters FORCE INDEX (queue_table) WHERE queue_table = " +
                   literal(queue_table_),
               {.name = "id", .type = Type::parse("bigint", ""), .extra = "auto_increment"}) {}

void DeadLetterStore::create() { ensure(connection_, dead_letter_tables()); }

std::vector<std::uint64_t> DeadLetterStore::write(std::span<const Refused> letters,
                                                  std::string_view end, bool with_ids) {
  const std::size_t limit = std::min(connection_.statement_limit(), 2 * kMiB);
  const std::size_t part_size = limit / 4;  // Quoting may double it; half is left for the rest.
  std::string sql = "BEGIN;";
  std::map<std::string, std::uint64_t> stored;
  const auto flush = [&] {
    for (const Result& result : connection_.run(std::exchange(sql, ""))) {
      for (const Record& row : result.rows) stored[row.text(0)] = row.number(1);
    }
  };
  const auto queue_up = [&](std::string_view statement) {
    if (sql.size() + statement.size() > limit) flush();
    sql += statement;
  };
  std::vector<std::string> digests;
  std::string rows;  // With the next, of the letters that share a statement.
  std::string keys;
  const auto end_statement = [&] {
    if (rows.empty()) return;
    queue_up(fmt::format(
        "REPLACE INTO weeklyd_dead_letters (pipeline, queue_table, error_code, error_message, "
        "digest, more_parts, payload) VALUES {};",
        std::exchange(rows, "").substr(1)));
    if (keys.empty()) return;
    queue_up(fmt::format("SELECT digest, id FROM weeklyd_dead_letters WHERE digest IN ({});",
                         std::exchange(keys, "").substr(1)));
  };

  for (const Refused& letter : letters) {
    const std::string encoded = encode_rows(letter.row);
    const std::string_view payload = encoded;
    std::string digest = digest_for(queue_table_, encoded, letter.retry);
    std::size_t parts = 0;
    if (payload.size() > part_size) {
      queue_up(fmt::format("DELETE FROM weeklyd_dead_letter_parts WHERE digest = '{}';", digest));
    }
    for (std::size_t at = part_size; at < payload.size(); at += part_size) {
      queue_up(fmt::format(
          "INSERT INTO weeklyd_dead_letter_parts (digest, part, payload) VALUES ('{}', {}, {});",
          digest, ++parts, bytes_literal(payload.substr(at, part_size))));
    }
    const std::string row =
        fmt::format(",({}, {}, {}, {}, '{}', {}, {})", literal(pipeline_), literal(queue_table_),
                    letter.code, bytes_literal(letter.reason.substr(0, kLongestReason)), digest,
                    parts, bytes_literal(payload.substr(0, part_size)));
    if (rows.size() + row.size() > std::min(part_size, 256 * kKiB)) end_statement();
    rows += row;
    if (with_ids) keys += fmt::format(",'{}'", digests.emplace_back(std::move(digest)));
  }
  end_statement();
  queue_up(end);
  flush();
  std::vector<std::uint64_t> ids;
  for (const std::string& digest : digests) ids.push_back(stored.at(digest));
  return ids;
}

std::vector<DeadLetterStore::Waiting> DeadLetterStore::waiting() {
  std::vector<Waiting> letters;
  // A user who may not see the table has put no letter in it.
  for (const Record& row : connection_.rows_unless(
           {code::kNoSuchTable, code::kTableDenied},
           fmt::format("SELECT id, ASCII(digest), TIMESTAMPDIFF(SECOND, failed_at, NOW())"
                       " FROM weeklyd_dead_letters FORCE INDEX (digest)"
                       " WHERE digest >= '+' AND digest < '.' AND queue_table = {} ORDER BY id",
                       literal(queue_table_)))) {
    letters.push_back({row.number(0), static_cast<deliver::Retry>(row.number<char>(1)),
                       std::chrono::seconds(row.number<long>(2))});
  }
  return letters;
}

bool DeadLetterStore::has_skipped(Rows row) {
  return !connection_
              .rows_unless(
                  {code::kNoSuchTable, code::kTableDenied},
                  fmt::format("SELECT 1 FROM weeklyd_dead_letters WHERE digest = '{}'",
                              digest_for(queue_table_, encode_rows(row), deliver::Retry::Skipped)))
              .empty();
}

void DeadLetterStore::stop_retrying(std::span<const std::uint64_t> ids) {
  if (ids.empty()) return;
  // The shipped grants allow no UPDATE.
  connection_.run(fmt::format(
      "BEGIN; REPLACE INTO weeklyd_dead_letter_parts (digest, part, payload) SELECT {0}, part, "
      "p.payload FROM {2} AND more_parts > 0; DELETE p FROM {2} AND digest < '.'; REPLACE INTO "
      "weeklyd_dead_letters ({3}, digest) SELECT {3}, {0} FROM weeklyd_dead_letters WHERE {1}; "
      "COMMIT",
      "CONCAT('.', SUBSTRING(digest, 2))", fmt::format("id IN ({})", fmt::join(ids, ",")),
      fmt::format(
          "weeklyd_dead_letters JOIN weeklyd_dead_letter_parts p USING (digest) WHERE id IN ({})",
          fmt::join(ids, ",")),
      "id, pipeline, queue_table, failed_at, error_code, error_message, more_parts, payload"));
}

DeadLetterStore::Pages DeadLetterStore::read(const deliver::LetterFilter& filter) {
  return [box = LetterBox(connection_, queue_table_, filter)]() mutable { return box.next_page(); };
}

void DeadLetterStore::remove(std::span<const std::uint64_t> ids) {
  remove_letters(connection_, ids);
}

std::optional<std::uint64_t> DeadLetterStore::count(Duration budget) {
  try {
    return counter_.count(budget);
  } catch (const Error& error) {
    if (error.code() != code::kNoSuchTable) throw;
    return 0;
  }
}

}  // namespace weeklyd::mysql
