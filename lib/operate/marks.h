#pragma once

#include "operate/target.h"
#include "store/journal_state.h"

namespace weeklyd::operate {

/// Sets the queue's pause mark, and returns once no weeklyd has a batch in flight from it or waits
/// on it. Throws if either cannot be brought about; the message says whether the mark is set.
void pause(const Target& target);

/// Returns whether the queue was paused.
bool resume(const Target& target);

/// Returns the gap that was reported for the queue, if there was one.
std::optional<store::Gap> clear_gap(const Target& target);

}  // namespace weeklyd::operate
