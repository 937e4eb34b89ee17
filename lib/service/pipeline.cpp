#include "service/pipeline.h"

#include <algorithm>

#include "core/system.h"
#include "deliver/consumer.h"

namespace weeklyd::service {

Worker::Worker(const config::Pipeline& pipeline, const config::Queue& queue,
               const std::shared_ptr<deliver::QueueHandle>& handle,
               const mysql::Hosts::WatchOf& watch_of, Samplers& samplers, bool only_replay)
    : pipeline_(pipeline),
      queue_(queue),
      handle_(handle),
      only_replay_(only_replay),
      hosts_(pipeline, &queue, watch_of),
      sampled_(std::make_shared<const Sampled>(Sampled{pipeline, queue, handle})),
      consumer_beat_(std::max(queue.table.server.timeout, pipeline.to.server.timeout)),
      sampler_beat_(samplers.add(sampled_)) {}

void Worker::start() {
  if (!sampled_) return;
  const auto problem = start_thread(consumer_, [this](const std::stop_token& stop) {
    deliver::Consumer(env_, hosts_, pipeline_, queue_, *handle_,
                      {stop, [this] { consumer_beat_.beat(); }, only_replay_})
        .run();
    stopped_ = true;
  });
  if (!problem) return;
  consumer_beat_.beat();  // A restart would not help.
  if (!unstarted_) unstarted_.emplace(env_, handle_->status, std::stop_token());
  unstarted_->holding(needs_person(*problem));
}

void Worker::request_stop() {
  consumer_.request_stop();
  sampled_.reset();
}

deliver::QueueStatus Worker::status() const {
  deliver::QueueStatus status = handle_->status.get();
  if (Clock::now() - status.backlog.read_at > kBacklogLifetime) status.backlog = {};
  if (status.state == deliver::State::Paused || status.state == deliver::State::Holding)
    status.backlog.seconds_to_empty.reset();
  status.alive = consumer_beat_.alive() && sampler_beat_.alive();
  return status;
}

Pipeline::Pipeline(config::Pipeline config, const Pipeline* earlier, const Servers& servers,
                   const deliver::QueueHandle::SharedTime& last_rewind, bool only_replay)
    : config_(std::move(config)) {
  const deliver::QueueHandles old =
      earlier != nullptr ? earlier->handles_ : deliver::QueueHandles();
  const auto cap = old.empty() ? std::make_shared<Guarded<deliver::RateCap>>() : old[0]->rate_cap;
  cap->with(
      [this](auto& rate) { rate.configure(config_.max_rows_per_second, config_.from.size()); });
  // Only the servers in use are kept, so that a reload can end the others.
  const auto watch_of = [&](const config::Server& server) {
    return &(servers_[server.name] = servers.at(server.name))->watch;
  };

  for (const config::Queue& queue : config_.from) {
    const deliver::QueueStatus fresh{
        .pipeline = config_.name, .queue = queue.table.label(), .location = queue.table.location()};
    const auto kept = std::ranges::find_if(old, [&](const auto& handle) {
      const deliver::QueueStatus was = handle->status.get();
      return was.queue == fresh.queue && was.location == fresh.location;
    });
    handles_.push_back(kept != old.end()
                           ? *kept
                           : std::make_shared<deliver::QueueHandle>(fresh, cap, last_rewind));
    workers_.emplace_back(config_, queue, handles_.back(), watch_of,
                          servers.at(queue.table.server.name)->samplers, only_replay);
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
