#include "service/pipeline.h"

#include <algorithm>

namespace weeklyd::service {

Pipeline::Pipeline(config::Pipeline config, Desk desk, const Servers& servers,
                   Guarded<std::optional<TimePoint>>& last_rewind, bool only_replay)
    : config_(std::move(config)), desk_(std::move(desk)) {
  // Only the servers in use are kept, so that a reload can end the others.
  const auto use = [&](const config::Server& server) -> ServerThreads& {
    return *(servers_[server.name] = servers.at(server.name));
  };
  std::vector<const mysql::ServerWatch*> replicas;
  for (const config::Server& replica : config_.replicas) replicas.push_back(&use(replica).watch);
  for (std::size_t i = 0; i < config_.from.size(); ++i) {
    const config::Queue& queue = config_.from[i];
    ServerThreads& host = use(queue.table.server);
    workers_.emplace_back(
        deliver::Assignment{config_, queue, host.watch, use(config_.to.server).watch, replicas,
                            *desk_.queues[i], *desk_.rate_cap, last_rewind, only_replay},
        desk_.queues[i], host.samplers);
  }
}

void Pipeline::start() {
  for (Worker& worker : workers_) worker.start();
}

void Pipeline::request_stop() {
  for (Worker& worker : workers_) worker.request_stop();
}

bool Pipeline::stopped() const { return std::ranges::all_of(workers_, &Worker::stopped); }

std::vector<deliver::QueueStatus> Pipeline::status() const {
  std::vector<deliver::QueueStatus> queues;
  for (const Worker& worker : workers_) queues.push_back(worker.status());
  return queues;
}

}  // namespace weeklyd::service
