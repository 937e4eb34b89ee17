#include "tools/idgen/pot.h"

#include <fmt/core.h>

#include "mysql/client/hosts.h"
#include "mysql/client/sql.h"

namespace weeklyd::idgen {

Pot::Pot(const config::Idgen& config, mysql::Connection::Options options)
    : config_(config),
      connection_(config.table.server, config.table.server.addresses.front(), std::move(options)),
      table_(mysql::quote_name(config.table.name)),
      column_(mysql::quote_name(config.column)) {
  // With a BEGIN in front, its prompt answer would hide that the UPDATE is stuck.
  connection_.run("SET autocommit = 0");
  verify();
}

void Pot::require_one_row(std::size_t rows) const {
  if (rows == 1) return;
  throw needs_person(fmt::format("{} has {}; it must have exactly one, with the last ID given out",
                                 config_.table.label(), rows == 0 ? "no row" : "several rows"));
}

void Pot::require_writable() {
  // A replica may lag, or this may be a primary that has been replaced; either would repeat IDs.
  if (!mysql::is_writable(connection_))
    throw deliver::read_only_error(config_.table.server, connection_.address());
}

void Pot::verify() {
  require_writable();
  const std::vector<mysql::Record> rows =
      connection_.rows(fmt::format("SELECT {} FROM {} LIMIT 2", column_, table_));
  connection_.run("COMMIT");
  require_one_row(rows.size());
  if (!parse_number<std::uint64_t>(rows[0].text())) {
    throw needs_person(
        fmt::format("{} must hold a whole number, 0 or more", config_.table.label()));
  }
}

std::uint64_t Pot::take(std::uint64_t count) {
  std::vector<mysql::Result> results;
  try {
    results =
        connection_.run(fmt::format("UPDATE {0} SET {1} = LAST_INSERT_ID({1} + {2}); SELECT "
                                    "LAST_INSERT_ID(), {1} FROM {0} LIMIT 1",
                                    table_, column_, count));
  } catch (const Error& error) {
    if (error.kind() != ErrorClass::Row && error.code() != code::kOverflow) throw;
    throw Error(
        ErrorClass::Row,
        fmt::format("{}.{} is at the end of its range: its type has no room for that many more IDs",
                    config_.table.label(), config_.column));
  }
  require_one_row(results.at(0).affected);
  const mysql::Record& row = results.at(1).rows.at(0);
  // A column that rounds, or a NULL, would give the same IDs next time.
  if (row.text(0) != row.text(1) || row.number() < count) {
    throw needs_person(
        fmt::format("{} does not keep the number that it is given", config_.table.label()));
  }
  require_writable();
  connection_.run("COMMIT");
  return row.number() - count + 1;
}

}  // namespace weeklyd::idgen
