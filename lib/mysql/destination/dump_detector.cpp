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

std::string creation_sql(const std::string& table) {
  return "SELECT TABLE_NAME, UNIX_TIMESTAMP(CREATE_TIME), UNIX_TIMESTAMP(), TABLE_COMMENT"
         " FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = " +
         literal(table);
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

}  // namespace

std::string DumpDetector::age_sql(bool of_checkpoints) const {
  return creation_sql(table_) + (of_checkpoints ? "; " + creation_sql(kCheckpointTable) : "");
}

std::optional<std::string> DumpDetector::unsettled(Passed& passed) {
  if (last_look_) calm_ += Clock::now() - *last_look_;
  // The locks wait out a dump that is loading either table.
  connection_.run("BEGIN;" + hold_sql(table_));
  const bool there = !connection_
                          .rows_unless({code::kNoSuchTable, code::kTableDenied},
                                       hold_sql(kCheckpointTable) + "; SELECT 1")
                          .empty();
  const std::vector<Creation> tables = creations_in(connection_.run(age_sql(there) + "; COMMIT"));
  const auto recent = std::ranges::find(tables, true, &Creation::recent);
  if (std::exchange(created_, tables.at(0).time) != tables[0].time || recent != tables.end())
    calm_ = {};
  // Another pipeline may have made the checkpoints' table while ours was still being loaded.
  const bool loaded = there && (passed == created_ || (tables.at(1).time >= created_ &&
                                                       (!tables[1].ours || has_checkpoint())));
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
  for (const Creation& made : creations_in(reply)) {
    if (made.recent || (made.table != kCheckpointTable && made.time != created_))
      throw Outdated(fmt::format("table {} has been created or altered", made.table));
  }
}

bool DumpDetector::has_checkpoint() {
  return !connection_
              .rows_unless({code::kNoSuchTable},
                           fmt::format("SELECT 1 FROM {} WHERE destination_table = {} LIMIT 1",
                                       kCheckpointTable, literal(table_)))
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
