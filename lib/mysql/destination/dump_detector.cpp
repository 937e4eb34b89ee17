#include "mysql/destination/dump_detector.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "embedded/checkpoints.sql.h"
#include "mysql/client/sql.h"
#include "mysql/client/table.h"

namespace weeklyd::mysql {
namespace {

/// Creation times are whole seconds, so the wait is between two and three.
constexpr long kSettlingSeconds = 3;
/// Longer than a dump takes from one table's last row, through its triggers, to the next table.
constexpr auto kCalm = 500ms;
constexpr std::string_view kMadeByUs = "made by weeklyd at ";

struct Creation {
  std::string table;
  long time;
  bool ours;  ///< Made by a weeklyd, and so not by a dump.
  bool recent;
};

std::string about_table_sql(std::string_view list, const std::string& table) {
  return fmt::format(
      "SELECT {} FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = "
      "{}",
      list, literal(table));
}

std::string creation_sql(const std::string& table) {
  return about_table_sql("TABLE_NAME, UNIX_TIMESTAMP(CREATE_TIME), UNIX_TIMESTAMP(), TABLE_COMMENT",
                         table);
}

/// The answers to creation_sql() in `reply`.
std::vector<Creation> creations_in(const std::vector<Result>& reply) {
  std::vector<Creation> tables;
  for (const Result& result : reply) {
    if (result.names.size() != 4 || result.rows.empty()) continue;
    const Record& row = result.rows[0];
    const long time = row.number<long>(1);
    // A dump keeps the comment of a table that we made, but not its creation time.
    const std::string comment = row.text(3);
    const auto made = comment.starts_with(kMadeByUs)
                          ? parse_number<long>(comment.substr(kMadeByUs.size()))
                          : std::nullopt;
    const bool ours = made && std::abs(time - *made) <= 1;
    tables.push_back({row.text(0), time, ours,
                      !ours && std::abs(row.number<long>(2) - time) < kSettlingSeconds});
  }
  return tables;
}

long newest_of(const std::vector<Creation>& tables) {
  long newest = 0;
  for (const Creation& made : tables)
    newest = std::max(newest, made.table == kCheckpointTable ? 0 : made.time);
  return newest;
}

}  // namespace

std::string DumpDetector::age_sql(bool of_checkpoints) const {
  std::vector<std::string> queries;
  std::ranges::transform(tables_, std::back_inserter(queries), creation_sql);
  if (of_checkpoints) queries.push_back(creation_sql(kCheckpointTable));
  return join(queries, "; ");
}

std::optional<std::string> DumpDetector::unsettled(Passed& passed) {
  if (last_look_) calm_ += Clock::now() - *last_look_;
  // The locks wait out a dump that is loading any of the tables.
  std::string holds = "BEGIN";
  for (const std::string& table : tables_) holds += ';' + hold_sql(table);
  connection_.run(holds);
  const bool there = !connection_
                          .rows_unless({code::kNoSuchTable, code::kTableDenied},
                                       hold_sql(kCheckpointTable) + "; SELECT 1")
                          .empty();
  const std::vector<Creation> tables = creations_in(connection_.run(age_sql(there) + "; COMMIT"));
  const auto recent = std::ranges::find(tables, true, &Creation::recent);
  const long newest = newest_of(tables);
  if (std::exchange(created_, newest) != newest || recent != tables.end()) calm_ = {};
  // Another pipeline may have made the checkpoints' table while ours was still being loaded.
  const bool loaded = there && (passed == created_ || (tables.at(tables_.size()).time >= created_ &&
                                                       (!tables.back().ours || has_checkpoint())));
  last_look_ = Clock::now();

  if (recent != tables.end()) {
    return fmt::format(
        "{} has just been created or altered; waiting a moment, in case a dump is being loaded",
        recent->table);
  }
  if (!loaded && calm_ < kCalm) return "waiting a moment, in case a dump is being loaded";
  if (!there) create_checkpoints();
  passed = created_;
  return std::nullopt;
}

void DumpDetector::require_settled(const std::vector<Result>& reply) const {
  const std::vector<Creation> tables = creations_in(reply);
  if (newest_of(tables) != created_ || std::ranges::any_of(tables, &Creation::recent))
    throw Outdated(fmt::format("table {} has been created or altered", join(tables_, " or ")));
}

std::string DumpDetector::remade_sql() const {
  std::string times = "0";
  for (const std::string& table : tables_)
    times += fmt::format(", IFNULL(({}), 0)",
                         about_table_sql("MAX(UNIX_TIMESTAMP(CREATE_TIME))", table));
  return fmt::format("GREATEST({}) <> {}", times, created_);
}

bool DumpDetector::has_checkpoint() {
  std::vector<std::string> names;
  for (const std::string& table : tables_) names.push_back(literal(table));
  return !connection_
              .rows_unless({code::kNoSuchTable},
                           fmt::format("SELECT 1 FROM {} WHERE destination_table IN ({}) LIMIT 1",
                                       kCheckpointTable, join(names, ", ")))
              .empty();
}

void DumpDetector::create_checkpoints() {
  const std::string_view script = embedded::checkpoints_sql;
  const std::string now = connection_.row("SELECT UNIX_TIMESTAMP()").text();
  create_tables(
      connection_, "checkpoints",
      fmt::format("{} COMMENT = '{}{}'", script.substr(0, script.rfind(';')), kMadeByUs, now));
}

}  // namespace weeklyd::mysql
