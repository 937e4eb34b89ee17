#pragma once

#include "core/column.h"
#include "mysql/client/connection.h"

namespace weeklyd::mysql {

struct Index {
  std::string name{};
  std::vector<std::string> columns{};  ///< "" for a part that is an expression.
  bool unique = false;
  bool on_prefix = false;  ///< Some part covers only the start of its column.
};

struct Table {
  std::string name{};
  std::string engine{};  ///< Empty for a view.
  bool transactional = false;
  Columns columns{};
  std::vector<Index> indexes{};  ///< The primary key comes first.

  /// Whether its rows are on other servers, for which this one speaks.
  [[nodiscard]] bool is_spider() const { return engine == "SPIDER"; }
  /// Whether a transaction can take back some of its writes and keep the others.
  [[nodiscard]] bool has_savepoints() const { return transactional && !is_spider(); }
};

/// A statement that keeps `table` as it is until the transaction ends. It must come before any
/// SHOW: a SHOW jumps the queue of a table that a dump is loading, and can deadlock the dump.
std::string hold_sql(const std::string& table);

/// Outside a transaction.
Table describe(Connection& connection, const std::string& table);

/// A statement whose result changes with any change to `table`; see definition_in().
std::string show_definition(const std::string& table);

/// What `result` says about a table's structure, for comparing with an earlier answer.
std::string definition_in(const Result& result);

/// The names of the columns in the text of a SHOW CREATE TABLE. Unlike describe(), that also shows
/// those for which the user has no grant.
std::vector<std::string> column_names_in(std::string_view definition);

/// Runs the `definition` of tables that weeklyd keeps for `purpose`. A refusal says what to do.
void create_tables(Connection& connection, std::string_view purpose, std::string_view definition);

/// The session's account, quoted: 'user'@'host'.
std::string account_of(Connection& connection);

/// Whether the session has a grant that shows it the triggers of `table`.
bool sees_triggers(Connection& connection, const std::string& table);

/// For an UPDATE: ", c = c" for each of `columns` that would otherwise get the present time.
std::string keep_times_sql(const Columns& columns);

/// Throws if the server would refuse `sql`, which it prepares and does not run, unless with the
/// code `harmless`. A server with no room for another prepared statement cannot tell, and so
/// passes.
void rehearse(Connection& connection, std::string_view sql, unsigned harmless = 0);

}  // namespace weeklyd::mysql
