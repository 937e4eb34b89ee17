#pragma once

#include "core/env.h"
#include "deliver/interfaces/hosts.h"

namespace weeklyd::deliver {

/// A row that has become a dead letter at an operator's word.
struct Skipped {
  std::uint64_t letter;
  RowBuffer row;
  unsigned code;
  std::string reason;
  bool in_rewind;
};

/// Makes a dead letter of the row with that `digest`, and removes one copy from the queue. It must
/// be the queue's oldest or, during a rewind, among the next that are owed; if it is neither, the
/// result is empty. Throws std::runtime_error, having moved nothing, unless the destination shows
/// that the row itself is the obstacle. A crash leaves the row in the queue, or in both places.
std::optional<Skipped> skip_row(Env& env, Hosts& hosts, const config::Pipeline& pipeline,
                                const config::Queue& queue, const std::string& digest);

}  // namespace weeklyd::deliver
