#pragma once

#include <memory>

#include "core/column.h"
#include "mysql/client/connection.h"
#include "mysql/destination/writer.h"
#include "mysql/queue/queue.h"
#include "mysql/store/own_tables.h"
#include "tools/check/check.h"

/// What check() is made of. Each part throws Error for what stops it from looking.
namespace weeklyd::check {

/// Reports on each host of `server` and on its settings. Returns a connection to the host that the
/// daemon would use, or null if there is none.
std::unique_ptr<mysql::Connection> check_server(const config::Server& server,
                                                const config::Config& config,
                                                mysql::HandshakeLimits& limits, Section& section);

/// A global variable's value; empty if the server has no such variable.
std::optional<std::string> setting(mysql::Connection& connection, std::string_view name);

/// Reports on the grants and tables that the daemon needs beside `queue`. Returns whether the queue
/// itself can be read.
bool check_beside_queue(mysql::Connection& connection, const config::Pipeline& pipeline,
                        const config::Queue& queue, Section& section);

/// Rehearses what the daemon does with a queue that it has opened. Throws Error as it would.
void check_queue(mysql::Queue& queue, const config::Queue& config, Section& section);

/// The columns of the next rows that a rewind owes, if one is under way.
std::optional<Columns> columns_owed(mysql::Connection& connection, const config::Queue& queue);

/// Lines that show what the oldest `count` rows of `queue` would become. It writes nothing.
std::vector<std::string> sample(mysql::Queue& queue, mysql::Writer& writer, std::size_t count);

/// Reports the columns in which some rows of `source` would become dead letters, or keys would
/// part. `mapping` has no findings. Each fix is also applied to `destination`, so that a fix for
/// another queue builds on it. Asks no server.
void check_columns(const deliver::Shape& source, const mysql::Mapping& mapping,
                   const config::ColumnRules& rules, mysql::Table& destination, Section& section);

/// Reports the columns that need a value and get none.
void check_unwritten(mysql::Connection& connection, const mysql::Mapping& mapping,
                     mysql::Table& destination, Section& section);

/// `column` with a type that takes every value of `wanted` and still holds each of its own as it
/// is. If it is `in_unique_key`, its values also stay apart. Empty if that is not certain.
std::optional<Column> widen(Column column, const Type& wanted, bool in_unique_key);

/// One of the files in sql/, without its opening comment.
std::string without_preface(std::string_view shipped);

enum class QueueKind {
  InnoDb,
  Q4m,
  OldQ4m  ///< On a server that lacks types which a destination may have.
};

/// A queue that fits `destination`. Only advice if that has no columns, unless it is the diary
/// queue.
std::string create_queue_sql(const config::Queue& queue, QueueKind kind,
                             const config::ColumnRules& rules, const mysql::Table& destination);

/// A destination that `source` fits. Unless the key is obvious, it will not run until a person has
/// named that: a wrong one would merge rows.
std::string create_destination_sql(const deliver::Shape& source,
                                   const config::DestinationTable& table);

void check_retention(mysql::Connection& destination, const config::DestinationTable& table,
                     Section& section);
void check_pot(mysql::Connection& connection, const config::Idgen& idgen, Section& section);
void check_manager(const config::Reconcile& settings, mysql::HandshakeLimits& limits,
                   Section& section);
void check_node(const config::Pipeline& pipeline, const config::Reconcile& settings,
                const config::DiaryNode& node, mysql::HandshakeLimits& limits, Section& section);

/// Privileges that the daemon needs on one table.
struct Need {
  std::string table;
  std::vector<std::string> privileges;
};

/// What a destination needs for a pipeline with a journal.
mysql::OwnTables checkpoint_tables();

Need queue_need(const config::Queue& queue);
Need destination_need(const config::DestinationTable& table);
Need pot_need(const config::Idgen& idgen);

/// Everything that the configuration needs on a server that it writes to.
std::vector<Need> needs_on(const config::Server& server, const config::Config& config);

std::string grant_sql(const Need& need, const std::string& account);

/// Reports the privileges that the session lacks, and returns whether it has them all. A server
/// checks them before it looks for the table, so this also works on one that is missing.
bool check_grants(mysql::Connection& connection, const Need& need, Section& section);

/// How far the session sees the tables, and so the foreign keys, that no grant names one by one.
enum class Sight { NamedTables, Database, Server };
Sight sight_of(mysql::Connection& connection);

/// Reports unless the daemon can use `tables`, or create and then use them.
void check_own_tables(mysql::Connection& connection, const mysql::OwnTables& tables,
                      Section& section);

}  // namespace weeklyd::check
