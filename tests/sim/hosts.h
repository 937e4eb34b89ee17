#pragma once

#include "deliver/interfaces/hosts.h"
#include "sim/destination_machine.h"
#include "sim/queue_machine.h"

namespace weeklyd::sim {

/// A destination's hosts, and its replica.
struct DestinationCluster {
  std::deque<DestinationMachine> machines;
  TimePoint replica_lags_until{};
  TimePoint replica_stopped_until{};
};

/// Borrows its arguments.
class FakeHosts final : public deliver::Hosts {
 public:
  FakeHosts(QueueMachine& queue, DestinationCluster& destination, const config::Pipeline& pipeline)
      : queue_(queue), destination_(destination), pipeline_(pipeline) {}

  deliver::Host queue_host(const deliver::OnWait& /*on_wait*/) override {
    if (is_due(queue_probed_at_)) queue_probes_ = {queue_.probe()};
    return choose_host(queue_.config, queue_probes_);
  }

  deliver::Host destination_host(const deliver::OnWait& /*on_wait*/) override {
    if (is_due(destination_probed_at_)) {
      destination_probes_.clear();
      for (const Machine& machine : destination_.machines)
        destination_probes_.push_back(machine.probe());
    }
    return choose_host(pipeline_.to.server, destination_probes_);
  }

  std::vector<std::optional<deliver::Probe>> probes_of_replica(std::size_t /*index*/) override {
    const TimePoint now = queue_.scheduler.now();
    const std::chrono::seconds lag = now < destination_.replica_lags_until ? 60s : 0s;
    return {deliver::Probe{
        .replication = {true, now < destination_.replica_stopped_until ? std::nullopt
                                                                       : std::optional(lag)},
        .at = now}};
  }

  std::unique_ptr<deliver::QueueServer> connect_to_queue(const deliver::Host& /*host*/,
                                                         const deliver::OnWait& on_wait) override {
    return connect(queue_, on_wait);
  }

  std::unique_ptr<deliver::Destination> connect_to_destination(const deliver::Host& host,
                                                               const deliver::OnWait& on_wait,
                                                               bool end_last) override {
    return connect(destination_.machines.at(host.index), pipeline_, &queue_, on_wait, last_session_,
                   end_last);
  }

 private:
  /// Probes are up to half a second old, as the real ones are.
  bool is_due(TimePoint& probed_at) const {
    const TimePoint now = queue_.scheduler.now();
    if (now < probed_at + 500ms) return false;
    probed_at = now;
    return true;
  }

  QueueMachine& queue_;
  DestinationCluster& destination_;
  const config::Pipeline& pipeline_;
  TimePoint queue_probed_at_;
  TimePoint destination_probed_at_;
  std::vector<deliver::Probe> queue_probes_;
  std::vector<deliver::Probe> destination_probes_;
  std::shared_ptr<Link> last_session_;
};

}  // namespace weeklyd::sim
