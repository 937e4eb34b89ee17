#pragma once

#include <list>

#include "service/worker.h"

namespace weeklyd::service {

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

  /// As Worker::start().
  void start();
  void request_stop();
  [[nodiscard]] bool stopped() const;

  [[nodiscard]] const config::Pipeline& config() const { return config_; }
  [[nodiscard]] const deliver::QueueHandles& handles() const { return handles_; }
  [[nodiscard]] std::vector<deliver::QueueStatus> status() const;

 private:
  config::Pipeline config_;
  deliver::QueueHandles handles_;  ///< In the order of `config_.from`.
  Servers servers_;
  std::list<Worker> workers_;
};

}  // namespace weeklyd::service
