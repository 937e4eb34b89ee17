#pragma once

#include <string>

#include "core/clock.h"

namespace weeklyd::mysql {

constexpr const char* kCheckpointTable = "zz_weeklyd_checkpoints";

/// What a destination says about how much of a queue's journal it has. It is set in the transaction
/// of each batch, before that batch's entry is written.
struct Checkpoint {
  std::uint64_t seq = 0;
  /// Random: after a crash between a commit and its entry, `seq` is used again for other rows.
  std::string token{};
  std::string previous{};  ///< The token of entry `seq` - 1, all of which the destination has.
  UnixTime delivered_at{};
  bool incomplete = false;  ///< The destination is known to lack rows from before this.
};

}  // namespace weeklyd::mysql
