#pragma once

#include <list>
#include <map>
#include <memory>

#include "drain/worker.h"

namespace weeklyd::drain {

/// By server name. Pipelines share the watch of a server that they share.
using Watches = std::map<std::string, std::shared_ptr<const db::ServerWatch>>;

/// A running pipeline: a Worker for each of its queues.
class Pipeline {
 public:
  /// `watches` must cover the servers that `config` names.
  Pipeline(config::Pipeline config, Watches watches);

  void request_stop();
  [[nodiscard]] bool stopped() const;

  [[nodiscard]] std::vector<QueueStatus> status() const;

 private:
  config::Pipeline config_;
  Watches watches_;
  std::list<Worker> workers_;
};

}  // namespace weeklyd::drain
