#include "service/worker.h"

#include "core/thread.h"
#include "deliver/consumer.h"

namespace weeklyd::service {

Worker::Worker(const deliver::Assignment& assignment,
               std::shared_ptr<Guarded<deliver::QueueStatus>> status, Samplers& samplers)
    : assignment_(assignment),
      sampled_(std::make_shared<const Sampled>(
          Sampled{assignment.pipeline, assignment.queue, std::move(status)})),
      consumer_beat_(std::max(assignment.queue_server.server().timeout,
                              assignment.destination_server.server().timeout)),
      sampler_beat_(samplers.add(sampled_)) {}

void Worker::start() {
  if (!sampled_) return;
  const auto problem = start_thread(consumer_, [this](const std::stop_token& stop) {
    deliver::Consumer(assignment_, consumer_beat_, stop).run();
    stopped_ = true;
  });
  if (!problem) return;
  consumer_beat_.beat();  // A restart would not help.
  if (!unstarted_) unstarted_.emplace(assignment_.status, std::stop_token());
  unstarted_->holding(needs_person(*problem));
}

void Worker::request_stop() {
  consumer_.request_stop();
  sampled_.reset();
}

deliver::QueueStatus Worker::status() const {
  deliver::QueueStatus status = assignment_.status.get();
  if (Clock::now() - status.backlog.read_at > kBacklogLifetime) status.backlog = {};
  if (status.state == deliver::State::Paused || status.state == deliver::State::Holding)
    status.backlog.seconds_to_empty.reset();
  status.alive = consumer_beat_.alive() && sampler_beat_.alive();
  return status;
}

}  // namespace weeklyd::service
