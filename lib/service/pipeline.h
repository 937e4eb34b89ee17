#pragma once

#include <algorithm>
#include <list>

#include "deliver/reporter.h"
#include "mysql/hosts.h"
#include "service/backlog/sampler.h"

namespace weeklyd::service {

/// Serves one queue: a thread for its consumer, and a place among its server's samplers.
/// Destruction stops the thread and waits.
class Worker {
 public:
  /// Borrows the watches and `samplers`.
  Worker(Sampled queue, const mysql::Hosts::WatchOf& watch_of, Samplers& samplers,
         bool only_replay);

  /// Starts the consumer, unless it runs. If the system has no thread for it, the queue holds.
  void start();
  void request_stop();
  /// Whether the consumer has ended, and let go of its queue.
  [[nodiscard]] bool stopped() const { return !consumer_.joinable() || stopped_; }

  /// Never waits for a server.
  [[nodiscard]] deliver::QueueStatus status() const;

 private:
  const Sampled queue_;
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

/// The threads that all the pipelines of one server share.
struct ServerThreads {
  ServerThreads(const config::Server& server, mysql::HandshakeLimits& limits, bool sweeping)
      : watch(server, limits), samplers(watch, sweeping) {}

  mysql::ServerWatch watch;
  Samplers samplers;
};

/// By name.
using Servers = std::map<std::string, std::shared_ptr<ServerThreads>>;

/// A running pipeline: a Worker for each of its queues. Destruction waits for them.
class Pipeline {
 public:
  /// Carries on with the handles of the `earlier` pipeline of this name, unless that is null.
  /// `servers` must cover those that `config` names.
  Pipeline(config::Pipeline config, const Pipeline* earlier, const Servers& servers,
           const deliver::QueueHandle::SharedTime& last_rewind, bool only_replay);

  [[nodiscard]] const config::Pipeline& config() const { return config_; }
  [[nodiscard]] const deliver::QueueHandles& handles() const { return handles_; }
  std::list<Worker>& workers() { return workers_; }
  void request_stop() { std::ranges::for_each(workers_, &Worker::request_stop); }

 private:
  config::Pipeline config_;
  deliver::QueueHandles handles_;  ///< In the order of `config_.from`.
  Servers servers_;
  std::list<Worker> workers_;
};

}  // namespace weeklyd::service
