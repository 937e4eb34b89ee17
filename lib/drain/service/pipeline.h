#pragma once

#include <list>

#include "drain/service/desk.h"
#include "drain/service/worker.h"

namespace weeklyd::drain {

/// By server name. Pipelines share the watch of a server that they share.
using Watches = std::map<std::string, std::shared_ptr<const db::ServerWatch>>;

/// A running pipeline: a Worker for each of its queues. Destruction waits for them.
class Pipeline {
 public:
  /// `watches` must cover the servers that `config` names. See Assignment for `only_replay`.
  Pipeline(config::Pipeline config, Desk desk, const Watches& watches, bool only_replay);

  void request_stop();
  [[nodiscard]] bool stopped() const;

  [[nodiscard]] const config::Pipeline& config() const { return config_; }
  [[nodiscard]] const Desk& desk() const { return desk_; }
  [[nodiscard]] std::vector<QueueStatus> status() const;

 private:
  config::Pipeline config_;
  Desk desk_;
  Watches watches_;
  std::list<Worker> workers_;
};

}  // namespace weeklyd::drain
