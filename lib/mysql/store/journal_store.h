#pragma once

#include "deliver/interfaces/journal_store.h"
#include "mysql/client/connection.h"

namespace weeklyd::mysql {

/// A queue's rows in the tables of sql/journal.sql. Borrows `connection`.
std::unique_ptr<deliver::JournalStore> open_journal(Connection& connection,
                                                    const std::string& queue_table);

/// The queues that have entries, and that no daemon has served for `length`.
std::vector<std::string> unserved_queues(Connection& connection, Duration length);

}  // namespace weeklyd::mysql
