#pragma once

#include "mysql/store/journal_store.h"
#include "tools/operate/target.h"

namespace weeklyd::operate {

void set_pause_mark(const Target& target);

/// After that: returns once no weeklyd has a batch in flight from the queue, or waits on it.
void await_pause(const Target& target);

/// Returns whether the queue was paused.
bool resume(const Target& target);

/// Returns the gap that was reported for the queue, if there was one.
std::optional<deliver::Gap> clear_gap(const Target& target);

}  // namespace weeklyd::operate
