#include "mysql/destination/checkpoints.h"

#include <fmt/core.h>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {

Checkpoints::Checkpoints(Connection& connection, const std::string& table)
    : connection_(connection), table_(table), guard_(connection, table) {}

std::optional<Checkpoint> Checkpoints::read(const std::string& identity, const std::string& table) {
  const auto rows = connection_.rows_unless(
      {code::kNoSuchTable},
      fmt::format("SELECT seq, token, previous, delivered_at, incomplete FROM {} "
                  "WHERE queue_identity = {}"
                  " AND destination_table = {}",
                  kCheckpointTable, literal(identity, "binary"), literal(table)));
  if (rows.empty()) return std::nullopt;
  const Record& row = rows[0];
  return Checkpoint{row.number(0), row.text(1), row.text(2), row.time(3), row.number(4) != 0};
}

std::optional<std::string> Checkpoints::table_of(const std::string& identity) {
  const auto rows = connection_.rows_unless(
      {code::kNoSuchTable},
      fmt::format("SELECT destination_table FROM {} WHERE queue_identity = {}"
                  " ORDER BY destination_table = {} DESC, seq DESC LIMIT 1",
                  kCheckpointTable, literal(identity, "binary"), literal(table_)));
  return rows.empty() ? std::nullopt : std::optional(rows[0].text());
}

void Checkpoints::take_over(const std::string& identity, const std::string& former) {
  connection_.run(fmt::format(
      "UPDATE {} SET destination_table = {} WHERE queue_identity = {} AND destination_table = {}",
      kCheckpointTable, literal(table_), literal(identity, "binary"), literal(former)));
}

void Checkpoints::start_swap(const std::string& identity, const std::optional<Checkpoint>& expected,
                             const Checkpoint& next) {
  const std::string values =
      fmt::format("seq = {}, token = {}, previous = {}, delivered_at = {}, incomplete = {:d}",
                  next.seq, literal(next.token, "binary"), literal(next.previous, "binary"),
                  seconds_of(next.delivered_at), next.incomplete);
  const std::string queue = "queue_identity = " + literal(identity, "binary");
  const std::string table = "destination_table = " + literal(table_);
  const std::string swap =
      expected
          ? fmt::format("UPDATE {} SET {} WHERE {} AND {} AND token = {} AND incomplete = {:d}",
                        kCheckpointTable, values, queue, table, literal(expected->token, "binary"),
                        expected->incomplete)
          : fmt::format("INSERT INTO {} SET {}, {}, {}", kCheckpointTable, queue, table, values);
  // An UPDATE that finds its row comes after a dump has loaded that, and cannot be in its way.
  connection_.send(fmt::format("{}; {}", swap, guard_.age_sql(!expected)));
}

void Checkpoints::finish_swap() {
  try {
    const std::vector<Result> results = connection_.receive();
    guard_.require_settled(results);
    if (results.at(0).affected == 1) return;
  } catch (const Error& error) {
    if (error.code() != code::kDuplicateKey && error.code() != code::kNoSuchTable) throw;
  }
  throw Outdated("the destination's checkpoint is not the expected one");
}

}  // namespace weeklyd::mysql
