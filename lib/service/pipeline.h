#pragma once

#include <list>

#include "service/desk.h"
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
  /// `servers` must cover those that `config` names. See Assignment for the last two.
  Pipeline(config::Pipeline config, Desk desk, const Servers& servers,
           Guarded<std::optional<TimePoint>>& last_rewind, bool only_replay);

  /// As Worker::start().
  void start();
  void request_stop();
  [[nodiscard]] bool stopped() const;

  [[nodiscard]] const config::Pipeline& config() const { return config_; }
  [[nodiscard]] const Desk& desk() const { return desk_; }
  [[nodiscard]] std::vector<deliver::QueueStatus> status() const;

 private:
  config::Pipeline config_;
  Desk desk_;
  Servers servers_;
  std::list<Worker> workers_;
};

}  // namespace weeklyd::service
