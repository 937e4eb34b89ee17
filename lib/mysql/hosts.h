#pragma once

#include <list>

#include "mysql/client/hosts.h"
#include "mysql/destination/dump_detector.h"

namespace weeklyd::mysql {

/// Borrows `pipeline`, and `queue`, which is null if only the destination is needed.
class Hosts final : public deliver::Hosts {
 public:
  /// Gives a watch that outlives the Hosts.
  using WatchOf = std::function<const ServerWatch*(const config::Server&)>;

  Hosts(const config::Pipeline& pipeline, const config::Queue* queue, const WatchOf& watch_of)
      : pipeline_(pipeline), queue_(queue) {
    watch(watch_of);
  }
  /// For a command, which has watches of its own.
  Hosts(const config::Pipeline& pipeline, const config::Queue* queue, HandshakeLimits& limits);

  Host queue_host(const deliver::OnWait& on_wait) override {
    return queue_server_->writable_host(on_wait);
  }
  Host destination_host(const deliver::OnWait& on_wait) override {
    return destination_->writable_host(on_wait);
  }
  std::vector<std::optional<Probe>> probes_of_replica(std::size_t index) override {
    return replicas_.at(index)->probes();
  }
  std::unique_ptr<deliver::QueueServer> connect_to_queue(const Host& host,
                                                         const deliver::OnWait& on_wait) override;
  std::unique_ptr<deliver::Destination> connect_to_destination(const Host& host,
                                                               const deliver::OnWait& on_wait,
                                                               bool end_last) override;

 private:
  void watch(const WatchOf& watch_of);

  const config::Pipeline& pipeline_;
  const config::Queue* queue_;
  std::list<ServerWatch> own_watches_;
  const ServerWatch* queue_server_ = nullptr;
  const ServerWatch* destination_ = nullptr;
  std::vector<const ServerWatch*> replicas_;
  std::string last_session_;  ///< A named lock, by which the destination knows it.
  DumpDetector::Passed settled_;
};

}  // namespace weeklyd::mysql
