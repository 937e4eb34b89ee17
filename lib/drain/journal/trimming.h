#pragma once

#include "config/config.h"
#include "store/journal.h"

namespace weeklyd::drain {

/// The last of the `oldest` entries that one small step of trimming removes; null for none. The
/// size always wins. Age counts only outside a rewind, and from `keep` after the last trouble,
/// since the real dump often arrives long after a blank server. No I/O.
const store::Entry* last_to_trim(std::span<const store::Entry> oldest,
                                 const store::JournalState& state, const store::Entry& head,
                                 const config::Journal& limits, UnixTime now);

/// Takes that step, under the queue's lock. Returns whether it removed anything.
bool trim_oldest(store::Journal& journal, const store::JournalStateRow& row,
                 const store::JournalState& state, const store::Entry& head,
                 const config::Journal& limits);

}  // namespace weeklyd::drain
