#pragma once

#include "deliver/status.h"
#include "tools/operate/target.h"

namespace weeklyd::operate {

/// What a queue's own server can tell about it.
struct Survey {
  deliver::Backlog backlog{};
  std::optional<Duration> paused_for{};
  bool being_drained = false;
};

/// Throws Error. Gives a silent server only a few seconds, whatever its `timeout`.
Survey survey(const Target& target);

}  // namespace weeklyd::operate
