#pragma once

#include "mysql/client/connection.h"
#include "mysql/store/own_tables.h"
#include "tools/check/check.h"

namespace weeklyd::check {

/// Privileges that the daemon needs on one table.
struct Need {
  std::string table;
  std::vector<std::string> privileges;
};

/// What a destination needs for a pipeline with a journal.
mysql::OwnTables checkpoint_tables();

Need queue_need(const config::Queue& queue);
Need destination_need(const config::Pipeline& pipeline);
Need pot_need(const config::Idgen& idgen);

/// Everything that the configuration needs on a server that it writes to.
std::vector<Need> needs_on(const config::Server& server, const config::Config& config);

/// The session's account, quoted: 'user'@'host'.
std::string account_of(mysql::Connection& connection);

std::string grant_sql(const Need& need, const std::string& account);

/// Reports the privileges that the session lacks, and returns whether it has them all. A server
/// checks them before it looks for the table, so this also works on one that is missing.
bool check_grants(mysql::Connection& connection, const Need& need, Section& section);

/// Whether the session has a grant that shows it the triggers of `table`.
bool sees_triggers(mysql::Connection& connection, const std::string& table);

/// How far the session sees the tables, and so the foreign keys, that no grant names one by one.
enum class Sight { NamedTables, Database, Server };
Sight sight_of(mysql::Connection& connection);

/// Reports unless the daemon can use `tables`, or create and then use them.
void check_own_tables(mysql::Connection& connection, const mysql::OwnTables& tables,
                      Section& section);

}  // namespace weeklyd::check
