#include "service/service.h"

#include <algorithm>
#include <utility>

#include "core/system.h"

namespace weeklyd::service {
namespace {

template <typename Pipelines>
auto find_pipeline(Pipelines& pipelines, const std::string& name) {
  return std::ranges::find_if(
      pipelines, [&](const auto& pipeline) { return pipeline && pipeline->config().name == name; });
}

/// A replay that still watches one of `old`'s queues must learn that nobody serves it.
void mark_removed_queues(const Pipeline& old,
                         const std::vector<std::unique_ptr<Pipeline>>& running) {
  for (const auto& queue : old.handles()) {
    const bool kept = std::ranges::any_of(running, [&](const auto& pipeline) {
      return std::ranges::contains(pipeline->handles(), queue);
    });
    if (!kept) queue->retired = true;
  }
}

}  // namespace

void Service::apply(const config::Config& config) {
  const std::scoped_lock lock(mutex_);
  limits_.allow_next();
  Servers old_servers = std::exchange(servers_, {});
  Pipelines old_pipelines = std::exchange(pipelines_, {});
  for (const config::Server& server : config.servers) {
    const auto old = old_servers.find(server.name);
    const bool same = old != old_servers.end() && old->second->watch.server() == server;
    servers_[server.name] =
        same ? old->second : std::make_shared<ServerThreads>(server, limits_, mode_ == Mode::Drain);
  }
  for (const config::Pipeline& pipeline : config.pipelines) {
    const auto old = find_pipeline(old_pipelines, pipeline.name);
    const bool known = old != old_pipelines.end();
    if (known && (*old)->config() == pipeline) {
      pipelines_.push_back(std::move(*old));
      continue;
    }
    if (known) (*old)->request_stop();
    pipelines_.push_back(std::make_unique<Pipeline>(
        pipeline, known ? old->get() : nullptr, servers_, last_rewind_, mode_ == Mode::OnlyReplay));
  }
  std::erase(old_pipelines, nullptr);
  for (const auto& pipeline : old_pipelines) {
    pipeline->request_stop();
    mark_removed_queues(*pipeline, pipelines_);
  }
  if (!old_servers.empty()) {
    Retired& retired = retired_.emplace_back();
    retired.pipelines = std::move(old_pipelines);
    retired.servers = std::move(old_servers);
  }
  start_threads();
}

void Service::tend() {
  const std::scoped_lock lock(mutex_);
  start_threads();
}

/// In the order in which they are needed, if there are not enough for all.
void Service::start_threads() {
  retired_.remove_if([](const Retired& retired) { return retired.gone.load(); });
  for (Retired& retired : retired_) {
    start_thread(retired.remover, [&retired] {
      retired.pipelines.clear();
      retired.servers.clear();
      retired.gone = true;
    });
  }
  for (const auto& [name, server] : servers_) server->watch.start();
  for (const auto& [name, server] : servers_) server->samplers.start();
  for (const auto& pipeline : pipelines_)
    std::ranges::for_each(pipeline->workers(), &Worker::start);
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
    const auto stopped = [](auto& one) {
      return std::ranges::all_of(one->workers(), &Worker::stopped);
    };
    if (std::ranges::all_of(pipelines_, stopped)) return true;
  }
  return false;
}

Snapshot Service::snapshot() const {
  const std::scoped_lock lock(mutex_);
  Snapshot snapshot{.reload_error = reload_error_};
  for (const auto& pipeline : pipelines_) {
    for (const Worker& worker : pipeline->workers()) snapshot.queues.push_back(worker.status());
  }
  for (const auto& [name, server] : servers_)
    snapshot.servers.push_back({name, server->watch.up()});
  return snapshot;
}

std::unique_ptr<deliver::Replay> Service::replay(const deliver::ReplayRequest& request) const {
  const std::scoped_lock lock(mutex_);
  deliver::QueueHandles queues;
  for (const std::string& name : request.pipelines) {
    const auto pipeline = find_pipeline(pipelines_, name);
    if (pipeline == pipelines_.end())
      throw std::runtime_error("the daemon has no pipeline " + name);
    std::ranges::copy((*pipeline)->handles(), std::back_inserter(queues));
  }
  return std::make_unique<deliver::Replay>(env_, std::move(queues), request);
}

}  // namespace weeklyd::service
