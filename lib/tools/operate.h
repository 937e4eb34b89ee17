#pragma once

#include <future>
#include <map>
#include <vector>

#include "deliver/interfaces/queue.h"
#include "deliver/status.h"
#include "mysql/client/hosts.h"
#include "mysql/store/journal_store.h"

/// What operators' commands do on the servers directly, whether or not a daemon runs.
namespace weeklyd::operate {

/// One queue of one pipeline, both borrowed, like the limits of the command that uses it.
struct Target {
  const config::Pipeline& pipeline;
  const config::Queue& queue;
  mysql::HandshakeLimits& limits;

  [[nodiscard]] std::string label() const { return queue.table.label(); }
  /// To the queue's server.
  [[nodiscard]] std::unique_ptr<mysql::Connection> connect() const {
    return mysql::connect(queue.table.server, limits);
  }
  [[nodiscard]] std::unique_ptr<mysql::Connection> connect_to_read() const {
    return mysql::connect_to_read(queue.table.server, limits);
  }
};

inline std::vector<Target> targets_of(const config::Config& config,
                                      mysql::HandshakeLimits& limits) {
  std::vector<Target> targets;
  for (const config::Pipeline& pipeline : config.pipelines) {
    for (const config::Queue& queue : pipeline.from) targets.push_back({pipeline, queue, limits});
  }
  return targets;
}

/// Runs `action` on all `targets`, and returns its results in their order. Each server has a few
/// threads of its own, so that a silent one delays no other, and none runs out of connections.
template <typename Action>
auto on_each(const std::vector<Target>& targets, Action action) {
  using Result = std::invoke_result_t<Action, Target>;
  constexpr std::size_t kAtOnce = 4;
  std::vector<std::future<Result>> results;
  std::map<std::string, std::size_t> counts;
  std::map<std::pair<std::string, std::size_t>, std::vector<std::packaged_task<Result()>>> lanes;
  for (const Target& target : targets) {
    const std::string& server = target.queue.table.server.name;
    auto& lane = lanes[{server, counts[server]++ % kAtOnce}];
    results.push_back(lane.emplace_back([&] { return action(target); }).get_future());
  }
  std::vector<std::future<void>> threads;
  for (auto& [name, lane] : lanes) {
    threads.push_back(std::async([&tasks = lane] {
      for (auto& task : tasks) task();
    }));
  }
  for (auto& thread : threads) thread.get();
  return results;
}

void set_pause_mark(const Target& target);

/// After that: returns once no weeklyd has a batch in flight from the queue, or waits on it.
void await_pause(const Target& target);

/// Returns whether the queue was paused.
bool resume(const Target& target);

/// Returns the gap that was reported for the queue, if there was one.
std::optional<deliver::Gap> clear_gap(const Target& target);

/// Up to `count` of the oldest rows. It takes no lock, and owns no row.
struct Peek {
  deliver::Window window;
  bool rewinding;  ///< The journal's rows go before these.
};
Peek peek(const Target& target, std::size_t count);

/// What a queue's own server can tell about it.
struct Survey {
  deliver::Backlog backlog{};
  std::optional<Duration> paused_for{};
  bool being_drained = false;
};

/// Throws Error. Gives a silent server only a few seconds, whatever its `timeout`.
Survey survey(const Target& target);

}  // namespace weeklyd::operate
