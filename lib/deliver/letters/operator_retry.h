#pragma once

#include "core/env.h"
#include "deliver/interfaces/hosts.h"

namespace weeklyd::deliver {

struct RetryRequest {
  LetterFilter filter{};
  /// Write also where nothing shows that the destination's row is the older one.
  bool overwrite = false;
  std::function<void(std::size_t count)> on_delivered;
  /// The reason may quote the row.
  std::function<void(std::uint64_t id, const std::string& reason)> on_kept;
};

/// Writes dead letters to the destination, oldest first, and removes each after its commit. The
/// queue's consumer stands by meanwhile. After a throw, the letters that are left can be retried.
void retry_letters(Env& env, Hosts& hosts, const config::Pipeline& pipeline,
                   const config::Queue& queue, const RetryRequest& request);

}  // namespace weeklyd::deliver
