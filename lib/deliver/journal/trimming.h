#pragma once

#include <span>

#include "config/config.h"
#include "deliver/interfaces/journal_store.h"

namespace weeklyd::deliver {

/// The last of the `oldest` entries that one small step of trimming removes; null for none. The
/// size always wins. Age counts only outside a rewind, and from `keep` after the last trouble,
/// since the real dump often arrives long after a blank server. No I/O.
const Entry* last_to_trim(std::span<const Entry> oldest, const JournalState& state,
                          const Entry& head, const config::Journal& limits, UnixTime now);

/// Takes that step, under the queue's lock. Returns whether it removed anything.
bool trim_oldest(JournalStore& journal, const JournalState& state, const Entry& head,
                 const config::Journal& limits);

}  // namespace weeklyd::deliver
