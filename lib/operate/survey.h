#pragma once

#include "drain/status.h"
#include "operate/target.h"

namespace weeklyd::operate {

/// What a queue's own server can tell about it.
struct Survey {
  drain::Backlog backlog{};
  std::optional<Duration> paused_for{};
  bool being_drained = false;
};

/// Throws db::Error. Gives a silent server only a few seconds, whatever its `timeout`.
Survey survey(const Target& target);

}  // namespace weeklyd::operate
