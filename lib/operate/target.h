#pragma once

#include <future>
#include <vector>

#include "config/config.h"

/// What operators' commands do on the servers directly, whether or not a daemon runs.
namespace weeklyd::operate {

/// One queue of one pipeline, both borrowed.
struct Target {
  const config::Pipeline& pipeline;
  const config::Queue& queue;

  [[nodiscard]] std::string label() const { return queue.table.label(); }
};

inline std::vector<Target> targets_of(const config::Config& config) {
  std::vector<Target> targets;
  for (const config::Pipeline& pipeline : config.pipelines) {
    for (const config::Queue& queue : pipeline.from) targets.push_back({pipeline, queue});
  }
  return targets;
}

/// Starts `action` on all `targets` at once, so that a silent host delays no other.
template <typename Action>
auto on_each(const std::vector<Target>& targets, Action action) {
  std::vector<std::future<std::invoke_result_t<Action, Target>>> results;
  for (const Target& target : targets)
    results.push_back(std::async(std::launch::async, action, target));
  return results;
}

}  // namespace weeklyd::operate
