#include "store/dead_letters.h"

#include <fmt/core.h>

#include <utility>

#include "base/units.h"
#include "db/sql.h"
#include "store/own_tables.h"
#include "store/row_format.h"

namespace weeklyd::store {
namespace {

constexpr std::size_t kLongestReason = kKiB;

std::string bytes_literal(std::string_view bytes) { return db::literal(bytes, "binary"); }

}  // namespace

DeadLetters::DeadLetters(db::Connection& connection, std::string pipeline, std::string queue_table)
    : connection_(connection),
      pipeline_(std::move(pipeline)),
      queue_table_(std::move(queue_table)) {}

void DeadLetters::prepare() { ensure(connection_, dead_letter_tables()); }

void DeadLetters::add(std::span<const Refused> letters) {
  const std::size_t limit = std::min(connection_.statement_limit(), 2 * kMiB);
  const std::size_t part_size = limit / 4;  // Quoting may double it; half is left for the rest.
  std::string sql = "BEGIN;";
  const auto queue_up = [&](const std::string& statement) {
    if (sql.size() + statement.size() > limit) connection_.run(std::exchange(sql, ""));
    sql += statement;
  };

  for (const Refused& letter : letters) {
    const std::string encoded = encode_rows(letter.row);
    const std::string_view payload = encoded;
    const std::string digest = md5(queue_table_ + '\0' + encoded);
    std::size_t parts = 0;
    if (payload.size() > part_size) {
      queue_up(fmt::format("DELETE FROM weeklyd_dead_letter_parts WHERE digest = '{}';", digest));
    }
    for (std::size_t at = part_size; at < payload.size(); at += part_size) {
      queue_up(fmt::format(
          "INSERT INTO weeklyd_dead_letter_parts (digest, part, payload) VALUES ('{}', {}, {});",
          digest, ++parts, bytes_literal(payload.substr(at, part_size))));
    }
    queue_up(fmt::format(
        "REPLACE INTO weeklyd_dead_letters"
        " (pipeline, queue_table, error_code, error_message, digest, more_parts, payload)"
        " VALUES ({}, {}, {}, {}, '{}', {}, {});",
        db::literal(pipeline_), db::literal(queue_table_), letter.code,
        bytes_literal(letter.reason.substr(0, kLongestReason)), digest, parts,
        bytes_literal(payload.substr(0, part_size))));
  }
  queue_up("COMMIT");
  connection_.run(sql);
}

std::uint64_t DeadLetters::count() {
  const auto rows = connection_.rows_unless(
      {db::code::kNoSuchTable},
      "SELECT COUNT(*) FROM weeklyd_dead_letters WHERE queue_table = " + db::literal(queue_table_));
  return rows.empty() ? 0 : rows[0].number();
}

}  // namespace weeklyd::store
