#pragma once

#include "core/env.h"
#include "deliver/handle.h"

namespace weeklyd::deliver {

struct ReplayRequest {
  std::vector<std::string> pipelines{};
  std::optional<std::uint64_t> rate{};  ///< For each pipeline.
  bool accept_dead = false;
  /// First deliver again what was delivered this long ago or later.
  std::optional<Duration> since{};
};

/// How far a replay has come, over all its queues.
struct ReplayReport {
  std::optional<std::uint64_t> total{};  ///< Empty until every queue is counted.
  std::uint64_t done = 0;
  std::uint64_t written = 0;
  std::uint64_t dead = 0;
  std::uint64_t redelivered = 0;
  std::vector<std::string> gaps{};
  std::string waiting_for{};  ///< What slows it down, if anything does.
  std::vector<std::string> failures{};
  bool over = false;
};

/// Has running consumers deliver what is in their queues now, paused or not, for as long as this
/// exists. The consumers do the work; this only asks, and watches.
class Replay {
 public:
  /// Throws std::runtime_error if one of `queues` is being replayed already.
  Replay(Env& env, QueueHandles queues, const ReplayRequest& request);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay();

  /// Call it a few times a second: it also gives up on a queue that keeps holding.
  ReplayReport poll();

 private:
  Env& env_;
  QueueHandles queues_;
};

}  // namespace weeklyd::deliver
