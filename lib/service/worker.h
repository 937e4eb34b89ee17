#pragma once

#include "deliver/assignment.h"
#include "deliver/reporter.h"
#include "service/backlog/sampler.h"

namespace weeklyd::service {

/// Serves one queue: a thread for its consumer, and a place among its server's samplers.
/// Destruction stops the thread and waits.
class Worker {
 public:
  /// `status` is the assignment's. Borrows `samplers`.
  Worker(const deliver::Assignment& assignment,
         std::shared_ptr<Guarded<deliver::QueueStatus>> status, Samplers& samplers);

  /// Starts the consumer, unless it runs. If the system has no thread for it, the queue holds.
  void start();
  void request_stop();
  /// Whether the consumer has ended, and let go of its queue.
  [[nodiscard]] bool stopped() const { return !consumer_.joinable() || stopped_; }

  /// Never waits for a server.
  [[nodiscard]] deliver::QueueStatus status() const;

 private:
  deliver::Assignment assignment_;
  std::shared_ptr<const Sampled> sampled_;  ///< Null once it is asked to stop.
  Heartbeat consumer_beat_;
  const Heartbeat& sampler_beat_;
  std::optional<deliver::Reporter> unstarted_;
  std::atomic<bool> stopped_ = false;
  std::jthread consumer_;
};

}  // namespace weeklyd::service
