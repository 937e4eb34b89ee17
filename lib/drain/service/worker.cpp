#include "drain/service/worker.h"

#include "drain/backlog/sampler.h"
#include "drain/consumer.h"

namespace weeklyd::drain {

Worker::Worker(const Assignment& assignment)
    : assignment_(assignment),
      consumer_beat_(std::max(assignment.queue_server.server().timeout,
                              assignment.destination_server.server().timeout)),
      sampler_beat_(assignment.queue_server.server().timeout),
      consumer_([this](const std::stop_token& stop) {
        Consumer(assignment_, consumer_beat_, stop).run();
        stopped_ = true;
      }),
      sampler_([this](const std::stop_token& stop) {
        sample_backlog(assignment_, sampler_beat_, stop);
      }) {}

void Worker::request_stop() {
  consumer_.request_stop();
  sampler_.request_stop();
}

QueueStatus Worker::status() const {
  QueueStatus status = assignment_.status.get();
  if (Clock::now() - status.backlog.read_at > kBacklogLifetime) status.backlog = {};
  if (status.state == State::Paused || status.state == State::Holding)
    status.backlog.seconds_to_empty.reset();
  status.alive = consumer_beat_.alive() && sampler_beat_.alive();
  return status;
}

}  // namespace weeklyd::drain
