#include "drain/service/service.h"

#include <algorithm>

namespace weeklyd::drain {
namespace {

template <typename Pipelines>
auto find_pipeline(Pipelines& pipelines, const std::string& name) {
  return std::ranges::find_if(
      pipelines, [&](const auto& pipeline) { return pipeline && pipeline->config().name == name; });
}

/// A replay that still watches one of `old`'s queues must learn that nobody serves it.
void mark_removed_queues(const Pipeline& old,
                         const std::vector<std::unique_ptr<Pipeline>>& running) {
  for (const auto& queue : old.desk().queues) {
    const bool kept = std::ranges::any_of(running, [&](const auto& pipeline) {
      return std::ranges::count(pipeline->desk().queues, queue) > 0;
    });
    if (!kept) queue->with([](QueueStatus& status) { status.retired = true; });
  }
}

}  // namespace

void Service::apply(const config::Config& config) {
  const std::scoped_lock lock(mutex_);
  Watches old_watches = std::exchange(watches_, {});
  Pipelines old_pipelines = std::exchange(pipelines_, {});
  for (const config::Server& server : config.servers) {
    const auto old = old_watches.find(server.name);
    const bool same = old != old_watches.end() && old->second->server() == server;
    watches_[server.name] = same ? old->second : std::make_shared<db::ServerWatch>(server);
  }
  for (const config::Pipeline& pipeline : config.pipelines) {
    const auto old = find_pipeline(old_pipelines, pipeline.name);
    const bool known = old != old_pipelines.end();
    if (known && (*old)->config() == pipeline) {
      pipelines_.push_back(std::move(*old));
      continue;
    }
    if (known) (*old)->request_stop();
    pipelines_.push_back(
        std::make_unique<Pipeline>(pipeline, Desk(pipeline, known ? &(*old)->desk() : nullptr),
                                   watches_, mode_ == Mode::OnlyReplay));
  }
  std::erase(old_pipelines, nullptr);
  retire(std::move(old_pipelines), std::move(old_watches));
}

void Service::retire(Pipelines pipelines, Watches watches) {
  for (const auto& pipeline : pipelines) {
    pipeline->request_stop();
    mark_removed_queues(*pipeline, pipelines_);
  }
  retirements_.remove_if(
      [](const auto& done) { return done.wait_for(0s) == std::future_status::ready; });
  retirements_.push_back(std::async(std::launch::async, [pipelines = std::move(pipelines),
                                                         watches = std::move(watches)]() mutable {
    pipelines.clear();
    watches.clear();
  }));
}

void Service::set_reload_error(std::string error) {
  const std::scoped_lock lock(mutex_);
  reload_error_ = std::move(error);
}

bool Service::stop(Duration patience) {
  for (const TimePoint deadline = Clock::now() + patience; Clock::now() < deadline;
       std::this_thread::sleep_for(5ms)) {
    const std::scoped_lock lock(mutex_);
    for (const auto& pipeline : pipelines_) pipeline->request_stop();
    if (std::ranges::all_of(pipelines_, &Pipeline::stopped)) return true;
  }
  return false;
}

Snapshot Service::snapshot() const {
  const std::scoped_lock lock(mutex_);
  Snapshot snapshot{.reload_error = reload_error_};
  for (const auto& pipeline : pipelines_) {
    std::ranges::move(pipeline->status(), std::back_inserter(snapshot.queues));
  }
  for (const auto& [name, watch] : watches_) snapshot.servers.push_back({name, watch->up()});
  return snapshot;
}

std::unique_ptr<Replay> Service::replay(const ReplayRequest& request) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Desk> desks;
  for (const std::string& name : request.pipelines) {
    const auto pipeline = find_pipeline(pipelines_, name);
    if (pipeline == pipelines_.end())
      throw std::runtime_error("the daemon has no pipeline " + name);
    desks.push_back((*pipeline)->desk());
  }
  return std::make_unique<Replay>(std::move(desks), request);
}

}  // namespace weeklyd::drain
