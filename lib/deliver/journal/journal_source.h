#pragma once

#include "deliver/loop.h"
#include "deliver/reporter.h"

namespace weeklyd::deliver {

/// Has `loop` deliver the next entries that the rewind of `journal` owes, or else a fill: about
/// `rows` rows. To acknowledge them is to move the cursor behind them.
void deliver_owed_entries(Loop& loop, Journal& journal, DeadLetters& letters, Tables& tables,
                          Reporter& reporter, std::size_t rows);

}  // namespace weeklyd::deliver
