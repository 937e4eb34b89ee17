#include "drain/service.h"

#include <algorithm>

namespace weeklyd::drain {

void Service::start(const config::Config& config) {
  Running running;
  for (const config::Server& server : config.servers) {
    running.watches[server.name] = std::make_shared<db::ServerWatch>(server);
  }
  for (const config::Pipeline& pipeline : config.pipelines) {
    running.pipelines.push_back(std::make_shared<Pipeline>(pipeline, running.watches));
  }
  running_.set(std::move(running));
}

bool Service::stop(Duration patience) {
  const TimePoint deadline = Clock::now() + patience;
  const auto pipelines = running_.get().pipelines;
  for (const auto& pipeline : pipelines) pipeline->request_stop();
  while (!std::ranges::all_of(pipelines, &Pipeline::stopped)) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(5ms);
  }
  return true;
}

Snapshot Service::snapshot() const {
  const Running running = running_.get();
  Snapshot snapshot;
  for (const auto& pipeline : running.pipelines) {
    std::ranges::move(pipeline->status(), std::back_inserter(snapshot.queues));
  }
  for (const auto& [name, watch] : running.watches) snapshot.servers.push_back({name, watch->up()});
  return snapshot;
}

}  // namespace weeklyd::drain
