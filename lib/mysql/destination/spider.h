#pragma once

#include "mysql/destination/mapping.h"

/// What differs for a destination of MariaDB's Spider engine, whose rows are on shards.
///
/// It has no savepoints, and a statement that fails may leave some of its rows written. The Writer
/// undoes nothing there: those rows are sent again, in order, and that changes nothing.
namespace weeklyd::mysql::spider {

/// Adds the findings for such a table, which may be `one_of_several` in its pipeline.
void judge(Mapping& mapping, bool one_of_several);

/// Sets up a session for writing by `mapping`, whatever Spider's global settings are. A writer of
/// `stored_rows` shares the session with the queue's own, whose guards must stay in force.
void prepare_session(Connection& connection, const Mapping& mapping, bool stored_rows);

/// Whether `error`, which one row has met, may be a fault of that row's shard. The rows of other
/// shards would then arrive, and seem to prove this one bad.
bool may_be_about_a_shard(const Error& error);

}  // namespace weeklyd::mysql::spider
