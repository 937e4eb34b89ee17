#pragma once

#include "deliver/reporter.h"
#include "mysql/hosts.h"
#include "service/backlog/sampler.h"

namespace weeklyd::service {

/// Serves one queue: a thread for its consumer, and a place among its server's samplers.
/// Destruction stops the thread and waits.
class Worker {
 public:
  /// Borrows `pipeline`, `queue`, the watches and `samplers`.
  Worker(const config::Pipeline& pipeline, const config::Queue& queue,
         const std::shared_ptr<deliver::QueueHandle>& handle, const mysql::Hosts::WatchOf& watch_of,
         Samplers& samplers, bool only_replay);

  /// Starts the consumer, unless it runs. If the system has no thread for it, the queue holds.
  void start();
  void request_stop();
  /// Whether the consumer has ended, and let go of its queue.
  [[nodiscard]] bool stopped() const { return !consumer_.joinable() || stopped_; }

  /// Never waits for a server.
  [[nodiscard]] deliver::QueueStatus status() const;

 private:
  const config::Pipeline& pipeline_;
  const config::Queue& queue_;
  std::shared_ptr<deliver::QueueHandle> handle_;
  bool only_replay_;
  SystemEnv env_;
  mysql::Hosts hosts_;
  std::shared_ptr<const Sampled> sampled_;  ///< Null once it is asked to stop.
  Heartbeat consumer_beat_;
  const Heartbeat& sampler_beat_;
  std::optional<deliver::Reporter> unstarted_;
  std::atomic<bool> stopped_ = false;
  std::jthread consumer_;
};

}  // namespace weeklyd::service
