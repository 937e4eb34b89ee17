#include "drain/pipeline.h"

#include <algorithm>

namespace weeklyd::drain {

Pipeline::Pipeline(config::Pipeline config, Watches watches)
    : config_(std::move(config)), watches_(std::move(watches)) {
  for (const config::Queue& queue : config_.from) {
    workers_.emplace_back(Assignment{config_, queue, *watches_.at(queue.table.server.name),
                                     *watches_.at(config_.to.server.name)});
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
