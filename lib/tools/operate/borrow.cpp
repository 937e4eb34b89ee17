#include "tools/operate/borrow.h"

#include <fmt/core.h>

#include "core/units.h"

namespace weeklyd::operate {

void await_lock(mysql::Lock& lock, const Target& target, const std::function<void()>& meanwhile) {
  const Duration patience =
      std::max(target.queue.table.server.timeout, target.pipeline.to.server.timeout) + 5s;
  for (const TimePoint deadline = Clock::now() + patience; Clock::now() < deadline;) {
    meanwhile();
    if (lock.acquire(1s)) return;
  }
  throw std::runtime_error(
      fmt::format("a weeklyd has not let go of the queue in {}", format_duration(patience)));
}

void borrow(mysql::Lock& lock, const Target& target) {
  if (lock.acquire(0s)) return;
  mysql::Claim claim(lock, target.queue.table.server, mysql::Connection::Options());
  await_lock(lock, target, [&claim] { claim.renew(); });
}

}  // namespace weeklyd::operate
