#include "mysql/destination/destination.h"

#include <fmt/core.h>

#include "mysql/client/sql.h"
#include "mysql/destination/retention.h"
#include "mysql/destination/writer.h"

namespace weeklyd::mysql {

using deliver::Checkpoint;

std::unique_ptr<deliver::Writer> Destination::writer_for(const deliver::Shape& shape,
                                                         const config::ColumnRules& rules) {
  return std::make_unique<Writer>(*connection_, table_, shape, rules);
}

void Destination::roll_back() {
  if (!connection_->resume()) connection_->run("ROLLBACK");
}

std::size_t Destination::purge(std::size_t most) {
  if (!purge_lock_) purge_lock_.emplace(*connection_, table_ + " retention");
  return purge_lock_->acquire(0s)
             ? Expired(*connection_, table_, pipeline_.retention.value()).purge(most)
             : 0;
}

std::optional<Checkpoint> Destination::read_checkpoint(const std::string& identity,
                                                       const std::string& table) {
  const auto rows = connection_->rows_unless(
      {code::kNoSuchTable},
      fmt::format("SELECT seq, token, previous, delivered_at, incomplete FROM {} "
                  "WHERE queue_identity = {}"
                  " AND destination_table = {}",
                  kCheckpointTable, literal(identity, "binary"), literal(table)));
  if (rows.empty()) return std::nullopt;
  const Record& row = rows[0];
  return Checkpoint{row.number(0), row.text(1), row.text(2), row.time(3), row.number(4) != 0};
}

std::optional<std::string> Destination::checkpointed_table(const std::string& identity) {
  const auto rows = connection_->rows_unless(
      {code::kNoSuchTable},
      fmt::format("SELECT destination_table FROM {} WHERE queue_identity = {}"
                  " ORDER BY destination_table = {} DESC, seq DESC LIMIT 1",
                  kCheckpointTable, literal(identity, "binary"), literal(table_)));
  return rows.empty() ? std::nullopt : std::optional(rows[0].text());
}

void Destination::move_checkpoint(const std::string& identity, const std::string& former) {
  connection_->run(fmt::format(
      "UPDATE {} SET destination_table = {} WHERE queue_identity = {} AND destination_table = {}",
      kCheckpointTable, literal(table_), literal(identity, "binary"), literal(former)));
}

void Destination::start_checkpoint(const std::string& identity,
                                   const std::optional<Checkpoint>& expected,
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
  connection_->send(fmt::format("{}; {}", swap, dumps_.age_sql(!expected)));
}

void Destination::finish_checkpoint() {
  try {
    const std::vector<Result> results = connection_->receive();
    dumps_.require_settled(results);
    if (results.at(0).affected == 1) return;
  } catch (const Error& error) {
    if (error.code() != code::kDuplicateKey && error.code() != code::kNoSuchTable) throw;
  }
  throw Outdated("the destination's checkpoint is not the expected one");
}

}  // namespace weeklyd::mysql
