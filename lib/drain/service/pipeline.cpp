#include "drain/service/pipeline.h"

#include <algorithm>

namespace weeklyd::drain {

Pipeline::Pipeline(config::Pipeline config, Desk desk, const Watches& watches, bool only_replay)
    : config_(std::move(config)), desk_(std::move(desk)) {
  // Only the watches in use are kept, so that a reload can end the others.
  const auto watch = [&](const config::Server& server) {
    return (watches_[server.name] = watches.at(server.name)).get();
  };
  std::vector<const db::ServerWatch*> replicas;
  std::ranges::transform(config_.replicas, std::back_inserter(replicas), watch);
  for (std::size_t i = 0; i < config_.from.size(); ++i) {
    const config::Queue& queue = config_.from[i];
    workers_.emplace_back(Assignment{config_, queue, *watch(queue.table.server),
                                     *watch(config_.to.server), replicas, *desk_.queues[i],
                                     *desk_.rate_cap, only_replay});
  }
}

void Pipeline::request_stop() {
  for (Worker& worker : workers_) worker.request_stop();
}

bool Pipeline::stopped() const { return std::ranges::all_of(workers_, &Worker::stopped); }

std::vector<QueueStatus> Pipeline::status() const {
  std::vector<QueueStatus> queues;
  for (const Worker& worker : workers_) queues.push_back(worker.status());
  return queues;
}

}  // namespace weeklyd::drain
