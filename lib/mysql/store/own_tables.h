#pragma once

#include <map>

#include "mysql/client/connection.h"

/// The tables that weeklyd keeps for itself. Their definitions are the files in sql/.
namespace weeklyd::mysql {

struct OwnTables {
  std::string_view purpose;                                    ///< For messages: "dead letters".
  std::map<std::string, std::vector<std::string>> privileges;  ///< By table.
  std::string_view definition;  ///< CREATE TABLE IF NOT EXISTS for each.

  [[nodiscard]] std::vector<std::string> names() const;
};

OwnTables dead_letter_tables();
OwnTables pause_tables();
OwnTables journal_tables();
/// The journal works without it, but notices less.
OwnTables journal_head_tables();

/// All that a queue's server cannot do without.
std::vector<OwnTables> tables_beside_queue(const config::Pipeline& pipeline);

/// Whether all of them are there and visible to this user. Fails no statement.
bool exist(Connection& connection, const OwnTables& tables);

/// Creates them if they are missing. Must not be called inside a transaction.
void ensure(Connection& connection, const OwnTables& tables);

}  // namespace weeklyd::mysql
