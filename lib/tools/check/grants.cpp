#include "tools/check/parts.h"

#include <fmt/core.h>

#include <algorithm>

#include "embedded/checkpoints.sql.h"
#include "mysql/client/sql.h"
#include "mysql/client/table.h"
#include "mysql/destination/dump_detector.h"

namespace weeklyd::check {
namespace {

std::string statement_needing(const std::string& privilege, const std::string& table) {
  const std::string name = mysql::quote_name(table);
  if (privilege == "SELECT") return "SELECT 1 FROM " + name;
  if (privilege == "DELETE") return "DELETE FROM " + name;
  if (privilege == "CREATE") return fmt::format("CREATE TABLE IF NOT EXISTS {} (c INT)", name);
  if (privilege == "INSERT") return fmt::format("INSERT INTO {} () VALUES ()", name);
  return fmt::format("UPDATE {} SET no_such_column = 1", name);
}

bool granted(mysql::Connection& connection, const std::string& privilege,
             const std::string& table) {
  try {
    mysql::rehearse(connection, statement_needing(privilege, table));
  } catch (const Error& error) {
    if (error.kind() == ErrorClass::Connection) throw;
    return error.code() != code::kTableDenied && error.code() != code::kColumnDenied;
  }
  return true;
}

bool can_make_innodb_tables(mysql::Connection& connection) {
  return !connection
              .rows(
                  "SELECT 1 FROM information_schema.ENGINES WHERE ENGINE = 'InnoDB' AND SUPPORT IN "
                  "('YES', 'DEFAULT')")
              .empty() &&
         connection
             .rows(
                 "SHOW VARIABLES WHERE Variable_name = 'disabled_storage_engines' AND LOWER(Value) "
                 "LIKE '%innodb%'")
             .empty();
}

std::vector<Need> needs_of(const mysql::OwnTables& tables) {
  std::vector<Need> needs;
  for (const auto& [name, privileges] : tables.privileges) needs.push_back({name, privileges});
  return needs;
}

}  // namespace

mysql::OwnTables checkpoint_tables() {
  return {"checkpoints",
          {{mysql::kCheckpointTable, {"SELECT", "INSERT", "UPDATE"}}},
          embedded::checkpoints_sql};
}

Need queue_need(const config::Queue& queue) { return {queue.table.name, {"SELECT", "DELETE"}}; }

Need destination_need(const config::DestinationTable& table) {
  Need need{table.name, {"SELECT", "INSERT", "UPDATE"}};
  if (table.columns.delete_when || table.retention) need.privileges.emplace_back("DELETE");
  return need;
}

Need pot_need(const config::Idgen& idgen) { return {idgen.table.name, {"SELECT", "UPDATE"}}; }

std::vector<Need> needs_on(const config::Server& server, const config::Config& config) {
  std::vector<Need> needs;
  if (config.idgen && config.idgen->table.server.name == server.name)
    needs.push_back(pot_need(*config.idgen));
  const auto add_own = [&needs](const mysql::OwnTables& tables) {
    for (Need& need : needs_of(tables)) {
      need.privileges.emplace_back("CREATE");
      if (!std::ranges::contains(needs, need.table, &Need::table)) needs.push_back(std::move(need));
    }
  };
  for (const config::Pipeline& pipeline : config.pipelines) {
    if (pipeline.to.server.name == server.name) {
      std::ranges::transform(pipeline.to.tables, std::back_inserter(needs), destination_need);
      if (pipeline.journal) add_own(checkpoint_tables());
    }
    for (const config::Queue& queue : pipeline.from) {
      if (queue.table.server.name != server.name) continue;
      needs.push_back(queue_need(queue));
      std::ranges::for_each(mysql::tables_beside_queue(pipeline), add_own);
      if (pipeline.journal) add_own(mysql::journal_head_tables());
    }
  }
  return needs;
}

std::string grant_sql(const Need& need, const std::string& account) {
  return fmt::format("GRANT {} ON {} TO {};", join(need.privileges, ", "),
                     mysql::quote_name(need.table), account);
}

bool check_grants(mysql::Connection& connection, const Need& need, Section& section) {
  Need lacking = need;
  std::erase_if(lacking.privileges, [&](const std::string& privilege) {
    return granted(connection, privilege, need.table);
  });
  if (lacking.privileges.empty()) return true;
  const std::string account = account_of(connection);
  section.error(
      fmt::format(
          "{} lacks {} on {}{}", account, join(lacking.privileges, ", "), need.table,
          lacking.privileges == need.privileges ? ", and so cannot see whether that exists" : ""),
      grant_sql(lacking, account));
  return false;
}

Sight sight_of(mysql::Connection& connection) {
  const auto sees = [&](std::string_view table) {
    try {
      mysql::rehearse(connection, fmt::format("DELETE FROM {}", table));
    } catch (const Error& error) {
      connection.recover_from(error);
      return error.code() == code::kNoSuchTable || error.code() == code::kNoSuchDatabase;
    }
    return true;
  };
  return sees("no_such_database.no_such_table") ? Sight::Server
         : sees("no_such_table")                ? Sight::Database
                                                : Sight::NamedTables;
}

void check_own_tables(mysql::Connection& connection, const mysql::OwnTables& tables,
                      Section& section) {
  const bool creatable = std::ranges::all_of(
      tables.names(), [&](const std::string& name) { return granted(connection, "CREATE", name); });
  const bool there = mysql::exist(connection, tables);
  if (!creatable && !there) {
    section.error(
        fmt::format("{} is missing or hidden, and weeklyd may not create it; it is for {}",
                    join(tables.names(), " or "), tables.purpose),
        without_preface(tables.definition));
  }
  if (!there && !can_make_innodb_tables(connection)) {
    section.error(
        fmt::format("InnoDB is disabled on this server, and weeklyd needs it for {}; enable it in "
                    "the option file, and restart",
                    tables.purpose));
  }
  for (const Need& need : needs_of(tables)) {
    // A grant on a table that is not there yet is refused unless it has CREATE.
    if (!check_grants(connection, need, section) && creatable && !there) {
      section.findings.back().fix.insert(std::string_view("GRANT ").size(), "CREATE, ");
    }
  }
}

}  // namespace weeklyd::check
