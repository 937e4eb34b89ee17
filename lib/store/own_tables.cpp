#include "store/own_tables.h"

#include <fmt/format.h>

#include "embedded/dead_letters.sql.h"
#include "embedded/pauses.sql.h"

namespace weeklyd::store {

OwnTables dead_letter_tables() {
  return {"dead letters",
          {"weeklyd_dead_letters", "weeklyd_dead_letter_parts"},
          {"SELECT", "INSERT", "DELETE"},
          embedded::dead_letters_sql};
}

OwnTables pause_tables() {
  return {"pause marks", {"weeklyd_pauses"}, {"SELECT", "INSERT", "DELETE"}, embedded::pauses_sql};
}

std::vector<OwnTables> tables_beside_queue() { return {dead_letter_tables(), pause_tables()}; }

bool exist(db::Connection& connection, const OwnTables& tables) {
  return connection
             .row(fmt::format("SELECT COUNT(*) FROM information_schema.TABLES"
                              " WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME IN ('{}')",
                              fmt::join(tables.names, "', '")))
             .number() == tables.names.size();
}

void ensure(db::Connection& connection, const OwnTables& tables) {
  if (exist(connection, tables)) return;
  try {
    connection.run(tables.definition);
  } catch (const db::Error& error) {
    if (error.kind() != db::ErrorClass::NeedsPerson) throw;
    throw db::Error(error.kind(),
                    fmt::format("cannot create the table for {}; 'weeklyd check' prints the "
                                "statement: {}",
                                tables.purpose, error.what()),
                    error.origin());
  }
}

}  // namespace weeklyd::store
