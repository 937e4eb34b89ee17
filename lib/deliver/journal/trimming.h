#pragma once

#include "config/config.h"
#include "mysql/store/journal.h"

namespace weeklyd::deliver {

/// The last of the `oldest` entries that one small step of trimming removes; null for none. The
/// size always wins. Age counts only outside a rewind, and from `keep` after the last trouble,
/// since the real dump often arrives long after a blank server. No I/O.
const mysql::Entry* last_to_trim(std::span<const mysql::Entry> oldest,
                                 const mysql::JournalState& state, const mysql::Entry& head,
                                 const config::Journal& limits, UnixTime now);

/// Takes that step, under the queue's lock. Returns whether it removed anything.
bool trim_oldest(mysql::Journal& journal, const mysql::JournalStateRow& row,
                 const mysql::JournalState& state, const mysql::Entry& head,
                 const config::Journal& limits);

}  // namespace weeklyd::deliver
