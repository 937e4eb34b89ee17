#include "service/worker.h"

#include "core/thread.h"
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

}  // namespace weeklyd::service
