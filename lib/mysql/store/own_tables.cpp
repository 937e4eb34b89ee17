#include "mysql/store/own_tables.h"

#include <fmt/format.h>

#include "embedded/dead_letters.sql.h"
#include "embedded/journal.sql.h"
#include "embedded/pauses.sql.h"
#include "mysql/client/table.h"

namespace weeklyd::mysql {
namespace {

/// Where the last statement of the journal's script begins, with its comment.
constexpr std::size_t kHeadsAt = embedded::journal_sql.rfind(";\n\n") + 1;

}  // namespace

OwnTables dead_letter_tables() {
  return {"dead letters",
          {{"weeklyd_dead_letters", {"SELECT", "INSERT", "DELETE"}},
           {"weeklyd_dead_letter_parts", {"SELECT", "INSERT", "DELETE"}}},
          embedded::dead_letters_sql};
}

OwnTables pause_tables() {
  return {
      "pause marks", {{"weeklyd_pauses", {"SELECT", "INSERT", "DELETE"}}}, embedded::pauses_sql};
}

OwnTables journal_tables() {
  return {"the journal",
          {{"weeklyd_journal", {"SELECT", "INSERT", "DELETE"}},
           {"weeklyd_journal_state", {"SELECT", "INSERT", "UPDATE", "DELETE"}}},
          embedded::journal_sql.substr(0, kHeadsAt)};
}

OwnTables journal_head_tables() {
  return {"the journal's heads",
          {{"weeklyd_journal_heads", {"SELECT", "INSERT", "UPDATE"}}},
          embedded::journal_sql.substr(kHeadsAt)};
}

std::vector<OwnTables> tables_beside_queue(const config::Pipeline& pipeline) {
  std::vector<OwnTables> tables = {dead_letter_tables(), pause_tables()};
  if (pipeline.journal) tables.push_back(journal_tables());
  return tables;
}

std::vector<std::string> OwnTables::names() const {
  std::vector<std::string> all;
  for (const auto& [name, needed] : privileges) all.push_back(name);
  return all;
}

bool exist(Connection& connection, const OwnTables& tables) {
  return connection
             .row(fmt::format("SELECT COUNT(*) FROM information_schema.TABLES"
                              " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME IN ('{}')",
                              fmt::join(tables.names(), "', '")))
             .number() == tables.privileges.size();
}

void ensure(Connection& connection, const OwnTables& tables) {
  if (!exist(connection, tables)) create_tables(connection, tables.purpose, tables.definition);
}

}  // namespace weeklyd::mysql
