#pragma once

#include "mysql/queue/lock.h"
#include "tools/operate/target.h"

namespace weeklyd::operate {

/// Waits for `lock` as long as its holder could be stuck on a server, calling `meanwhile` each
/// second. Throws std::runtime_error after that.
void await_lock(mysql::Lock& lock, const Target& target, const std::function<void()>& meanwhile);

/// Has the queue's consumer, if there is one, step aside, and takes `lock`. The consumer takes over
/// again when the lock's connection ends.
void borrow(mysql::Lock& lock, const Target& target);

}  // namespace weeklyd::operate
