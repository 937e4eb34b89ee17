#include "deliver/lock_policy.h"

namespace weeklyd::deliver {

std::optional<LockPolicy::Absence> LockPolicy::look() {
  QueueServer& server = connections_.queue_server();
  looked_at_ = env_.now();
  const auto paused_for = server.paused_for();
  const bool in_replay = replay_.notice(paused_for, looked_at_);
  if (paused_for && !replay_.active()) return Absence{State::Paused, paused_reason(*paused_for)};
  // To give the queue back early would let its daemon deliver past the replay's cap.
  if (only_replay_ && !in_replay) return Absence{State::Idle, ""};
  if (server.claimed()) return Absence{State::Standby, "a weeklyd command is using this queue"};
  return std::nullopt;
}

std::optional<LockPolicy::Absence> LockPolicy::apply() {
  if (connections_.locked() && !has_news()) return std::nullopt;
  QueueServer& server = connections_.queue_server();
  auto absence = look();
  if (!absence && !connections_.lock(0s)) {
    replay_.active() ? server.claim() : server.drop_claim();
    // The wait also covers our own last session, which the server may not have ended yet.
    if (!connections_.lock(1s)) return Absence{State::Standby, "another weeklyd holds this queue"};
  }
  server.drop_claim();
  // A mark may have been set, and its lock come and gone, meanwhile.
  if (!absence) absence = look();
  if (absence) connections_.unlock();
  return absence;
}

bool LockPolicy::has_news() {
  constexpr auto kLookInterval = 200ms;
  if (replay_.has_news()) return true;
  if (env_.now() < looked_at_ + kLookInterval) return false;
  const bool was_replaying = replay_.active();
  if (!look() && was_replaying == replay_.active()) return false;
  looked_at_ = {};  // So that it is still news to apply().
  return true;
}

void await_lock(Env& env, QueueServer& server, const config::Pipeline& pipeline,
                const config::Queue& queue, bool claim) {
  const Duration patience = std::max(queue.table.server.timeout, pipeline.to.server.timeout) + 5s;
  const TimePoint deadline = env.now() + patience;
  for (bool locked = server.lock(0s); !locked; locked = server.lock(1s)) {
    if (env.now() > deadline)
      throw std::runtime_error("a weeklyd has not let go of the queue in " +
                               format_duration(patience));
    if (claim) server.claim();
  }
  server.drop_claim();
}

}  // namespace weeklyd::deliver
