#pragma once

#include "sim/checker.h"

namespace weeklyd::sim {

/// A `weeklyd run` with one queue.
struct Daemon {
  std::shared_ptr<deliver::QueueHandle> handle;
  std::vector<std::shared_ptr<Process>>
      consumers;  ///< The last; and those that a reload has stopped.

  [[nodiscard]] bool running() const {
    return !consumers.empty() && !consumers.back()->killed && !consumers.back()->ended;
  }
};

/// A queue's server, its producer, and the rival daemons that drain it.
struct QueueHost {
  QueueHost(Scheduler& scheduler, Observer& observer, const config::Server& server)
      : machine(scheduler, observer, server, 0) {}

  QueueMachine machine;
  std::shared_ptr<config::Pipeline> pipeline;  ///< Each consumer keeps the one it started with.
  std::deque<Daemon> daemons;
  int first_key = 0;  ///< Each host has keys of its own, as producers must see to.
  int commands = 0;   ///< That are running, and may deliver rows.
  std::optional<std::pair<QueueData, int>> backup;  ///< With the last version at its time.
};

/// How the rows of one run are mixed. Odds of 0 mean never.
struct RowMix {
  int keys = 0;
  std::uint64_t odds_of_gone = 0;
  std::uint64_t odds_of_bad = 0;
  std::uint64_t odds_of_unclear = 0;
  std::uint64_t odds_of_child = 0;
};

/// The servers, daemons and producers of one run, all drawn from its seed.
class World {
 public:
  World(std::uint64_t seed, bool verbose, Counts& counts);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() { scheduler.kill_all(); }

  QueueHost& add_host();
  /// From now on its producer uses keys that nobody has used.
  void renew_keys(QueueHost& host) {
    host.first_key = std::exchange(next_key_, next_key_ + rows_.keys);
  }
  void produce(QueueHost& host, int count);
  void enqueue(QueueHost& host, Row row);

  void start(QueueHost& host, Daemon& daemon);
  /// Starts a consumer under the host's present configuration, as a start or a reload does.
  std::shared_ptr<Process> start_consumer(QueueHost& host,
                                          const std::shared_ptr<deliver::QueueHandle>& handle,
                                          bool only_replay);
  [[nodiscard]] static std::shared_ptr<deliver::QueueHandle> new_handle(const QueueHost& host);

  DestinationMachine& primary() { return destination.machines.at(primary_index); }
  /// Whether every row so far is in a journal, so that the destination may be made to lose some.
  [[nodiscard]] bool journals_are_on() const;
  [[nodiscard]] bool has_two_tables() const { return pipeline_.to.tables.size() > 1; }
  [[nodiscard]] int seconds() const {
    return static_cast<int>((scheduler.now() - Scheduler::kStart) / 1s);
  }

  Scheduler scheduler;
  Random& random = scheduler.random;
  SimEnv env{scheduler};
  Checker checker;
  DestinationCluster destination;
  std::size_t primary_index = 0;
  std::deque<QueueHost> hosts;
  bool producing = true;
  bool had_flood = false;

 private:
  config::Server draw_server(const std::string& name, std::size_t addresses);
  void draw_pipeline();
  void keep_producing(QueueHost& host);

  config::Pipeline pipeline_;  ///< Without its queue.
  RowMix rows_;
  int next_key_ = 0;
  int consumers_started_ = 0;
};

}  // namespace weeklyd::sim
