#pragma once

#include "base/heartbeat.h"
#include "drain/assignment.h"

namespace weeklyd::drain {

/// The threads that serve one queue: its consumer, and the sampler of its backlog. They start at
/// construction; destruction stops them and waits.
class Worker {
 public:
  explicit Worker(const Assignment& assignment);

  void request_stop();
  /// Whether the consumer has ended, and let go of its queue.
  [[nodiscard]] bool stopped() const { return stopped_; }

  /// Never waits for a server. Thread-safe.
  [[nodiscard]] QueueStatus status() const;

 private:
  Assignment assignment_;
  Heartbeat consumer_beat_;
  Heartbeat sampler_beat_;
  std::atomic<bool> stopped_ = false;
  std::jthread consumer_;
  std::jthread sampler_;
};

}  // namespace weeklyd::drain
