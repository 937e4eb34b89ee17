#pragma once

#include "deliver/replay.h"

namespace weeklyd::deliver {

/// Decides when a consumer holds its queue's lock: not while it is paused, unless for a replay, and
/// not while an operator's command claims it. So whoever gets the lock after setting a pause mark
/// knows that nothing is in flight. Borrows its arguments.
class LockPolicy {
 public:
  /// Why the consumer must leave the queue alone.
  struct Absence {
    State state;
    std::string reason;
  };

  /// With `only_replay`, it wants the lock for nothing else.
  LockPolicy(Env& env, Connections& connections, ReplayTracker& replay, bool only_replay)
      : env_(env), connections_(connections), replay_(replay), only_replay_(only_replay) {}

  /// Takes or releases the lock. Returns nothing if it is held and rows may go. It may wait a
  /// second.
  std::optional<Absence> apply();
  /// Whether apply() has something new to do. Cheap to call often; the queue's session must be
  /// free.
  bool has_news();

 private:
  std::optional<Absence> look();

  Env& env_;
  Connections& connections_;
  ReplayTracker& replay_;
  bool only_replay_;
  TimePoint looked_at_;
};

/// For a command: waits for the lock for as long as its holder could be stuck on a server, and
/// throws std::runtime_error after that. With `claim`, it asks the holder to step aside.
void await_lock(Env& env, QueueServer& server, const config::Pipeline& pipeline,
                const config::Queue& queue, bool claim);

}  // namespace weeklyd::deliver
