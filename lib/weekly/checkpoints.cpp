#include "weekly/checkpoints.h"

#include <fmt/core.h>

#include <algorithm>

#include "db/sql.h"
#include "db/table.h"
#include "embedded/checkpoints.sql.h"

namespace weeklyd::weekly {
namespace {

/// Creation times are whole seconds, so the wait is between two and three.
constexpr long kSettlingSeconds = 3;
/// Longer than a dump takes from one table's last row, through its triggers, to the next table.
constexpr auto kCalm = 500ms;
constexpr std::string_view kMadeByUs = "made by weeklyd at ";

std::string creation_sql(const std::string& table) {
  return "SELECT TABLE_NAME, UNIX_TIMESTAMP(CREATE_TIME), UNIX_TIMESTAMP(), TABLE_COMMENT FROM "
         "information_schema.TABLES"
         " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = " +
         db::literal(table);
}

/// A dump keeps the comment of a table that we made, but not its creation time.
bool is_new(const db::Record& table) {
  const long created = table.number<long>(1);
  const std::string comment = table.text(3);
  const auto made = comment.starts_with(kMadeByUs)
                        ? parse_number<long>(comment.substr(kMadeByUs.size()))
                        : std::nullopt;
  const bool ours = made && std::abs(created - *made) <= 1;
  return !ours && std::abs(table.number<long>(2) - created) < kSettlingSeconds;
}

/// The answers to creation_sql() among `results`.
std::vector<db::Record> creations_in(const std::vector<db::Result>& results) {
  std::vector<db::Record> tables;
  for (const db::Result& result : results) {
    if (result.names.size() == 4 && !result.rows.empty()) tables.push_back(result.rows[0]);
  }
  return tables;
}

}  // namespace

Checkpoints::Checkpoints(db::Connection& connection, std::string table)
    : connection_(connection), table_(std::move(table)) {}

std::string Checkpoints::age_sql() const {
  return fmt::format("{}; {}", creation_sql(table_), creation_sql(kCheckpointTable));
}

std::optional<std::string> Checkpoints::unsettled() {
  // The locks wait out a dump that is loading either table.
  connection_.run("BEGIN;" + db::hold_sql(table_));
  const bool there = !connection_
                          .rows_unless({db::code::kNoSuchTable, db::code::kTableDenied},
                                       db::hold_sql(kCheckpointTable) + "; SELECT 1")
                          .empty();
  const auto results = connection_.run((there ? age_sql() : creation_sql(table_)) + "; COMMIT");
  const std::vector<db::Record> tables = creations_in(results);
  if (const auto young = std::ranges::find_if(tables, is_new); young != tables.end()) {
    calm_since_.reset();
    return fmt::format(
        "{} has just been created or altered; waiting a moment, in case a dump is being loaded",
        young->text());
  }
  created_ = tables.at(0).text(1);
  // A dump loads the checkpoints last, so until they are the newer table, one may be under way.
  if (there && tables.at(1).number<long>(1) >= tables[0].number<long>(1)) return std::nullopt;
  if (!calm_since_) calm_since_ = Clock::now();
  if (Clock::now() - *calm_since_ < kCalm)
    return "waiting a moment, in case a dump is being loaded";
  calm_since_.reset();
  if (!there) create();
  return std::nullopt;
}

void Checkpoints::create() {
  const std::string_view script = embedded::checkpoints_sql;
  const std::string now = connection_.row("SELECT UNIX_TIMESTAMP()").text();
  db::create_tables(
      connection_, "checkpoints",
      fmt::format("{} COMMENT = '{}{}'", script.substr(0, script.rfind(';')), kMadeByUs, now));
}

std::optional<Checkpoint> Checkpoints::read(const std::string& identity) {
  const auto rows = connection_.rows_unless(
      {db::code::kNoSuchTable},
      fmt::format("SELECT seq, token, previous, delivered_at, incomplete FROM {} "
                  "WHERE queue_identity = {}"
                  " AND destination_table = {}",
                  kCheckpointTable, db::literal(identity, "binary"), db::literal(table_)));
  if (rows.empty()) return std::nullopt;
  const db::Record& row = rows[0];
  return Checkpoint{row.number(0), row.text(1), row.text(2), row.time(3), row.number(4) != 0};
}

void Checkpoints::start_swap(const std::string& identity, const std::optional<Checkpoint>& expected,
                             const Checkpoint& next) {
  const std::string values =
      fmt::format("seq = {}, token = {}, previous = {}, delivered_at = {}, incomplete = {:d}",
                  next.seq, db::literal(next.token, "binary"), db::literal(next.previous, "binary"),
                  seconds_of(next.delivered_at), next.incomplete);
  const std::string queue = "queue_identity = " + db::literal(identity, "binary");
  const std::string table = "destination_table = " + db::literal(table_);
  const std::string swap =
      expected
          ? fmt::format("UPDATE {} SET {} WHERE {} AND {} AND token = {} AND incomplete = {:d}",
                        kCheckpointTable, values, queue, table,
                        db::literal(expected->token, "binary"), expected->incomplete)
          : fmt::format("INSERT INTO {} SET {}, {}, {}", kCheckpointTable, queue, table, values);
  // An UPDATE that finds its row comes after a dump has loaded that, and cannot be in its way.
  connection_.send(fmt::format("{}; {}", swap, expected ? creation_sql(table_) : age_sql()));
}

void Checkpoints::finish_swap() {
  try {
    const std::vector<db::Result> results = connection_.receive();
    const std::vector<db::Record> tables = creations_in(results);
    if (results.at(0).affected == 1 && tables.at(0).text(1) == created_ &&
        std::ranges::none_of(tables, is_new))
      return;
  } catch (const db::Error& error) {
    if (error.code() != db::code::kDuplicateKey && error.code() != db::code::kNoSuchTable) throw;
  }
  throw db::Outdated("the destination's checkpoint is not the expected one");
}

}  // namespace weeklyd::weekly
