#include "service/pipeline.h"

#include "core/system.h"
#include "deliver/consumer.h"

namespace weeklyd::service {

Worker::Worker(Sampled queue, const mysql::Hosts::WatchOf& watch_of, Samplers& samplers,
               bool only_replay)
    : queue_(std::move(queue)),
      only_replay_(only_replay),
      hosts_(queue_.pipeline, &queue_.queue, watch_of),
      sampled_(std::make_shared<const Sampled>(queue_)),
      consumer_beat_(
          std::max(queue_.queue.table.server.timeout, queue_.pipeline.to.server.timeout)),
      sampler_beat_(samplers.add(sampled_)) {}

void Worker::start() {
  if (!sampled_) return;
  const auto problem = start_thread(consumer_, [this](const std::stop_token& stop) {
    deliver::Consumer(env_, hosts_, queue_.pipeline, queue_.queue, *queue_.handle,
                      {stop, [this] { consumer_beat_.beat(); }, only_replay_})
        .run();
    stopped_ = true;
  });
  if (!problem) return;
  consumer_beat_.beat();  // A restart would not help.
  if (!unstarted_) unstarted_.emplace(env_, queue_.handle->status, std::stop_token());
  unstarted_->holding(lacks_thread(*problem));
}

void Worker::request_stop() {
  consumer_.request_stop();
  sampled_.reset();
}

deliver::QueueStatus Worker::status() const {
  deliver::QueueStatus status = queue_.handle->status.get();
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
    workers_.emplace_back(Sampled{config_, queue, handles_.back()}, watch_of,
                          servers.at(queue.table.server.name)->samplers, only_replay);
  }
}

}  // namespace weeklyd::service
