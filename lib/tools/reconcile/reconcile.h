#pragma once

#include <functional>

#include "config/config.h"

namespace weeklyd::reconcile {

struct Options {
  Duration since = 7 * 24h;
  bool dry_run = false;
  std::optional<std::uint64_t> rate{};  ///< Of rows written.
};

/// What was found on one node.
struct Tally {
  std::string node{};
  std::uint64_t read = 0;
  std::uint64_t ignored = 0;   ///< The manager names another node for their member, or none.
  std::uint64_t homeless = 0;  ///< Of those, the ones for which it names none.
  std::uint64_t missing = 0;
  std::uint64_t older = 0;
  std::uint64_t written = 0;
  std::string failure{};  ///< Why it was not finished, or some of its rows were refused.
};

/// How far back a run goes. Rows past the retention would only be purged again.
inline Duration reach(const config::Pipeline& pipeline, const Options& options) {
  return pipeline.retention ? std::min(options.since, pipeline.retention->keep) : options.since;
}

using OnProgress =
    std::function<void(std::uint64_t read, std::uint64_t total, const std::string& node)>;

/// Writes to the pipeline's destination what its nodes have and it lacks, or has an older version
/// of. It never removes a row, and its upserts lose to newer versions, so it is safe beside a
/// drain. A node that fails leaves the others to go on. Throws if the manager or the destination
/// fails at the start.
std::vector<Tally> reconcile(const config::Pipeline& pipeline, const Options& options,
                             const OnProgress& on_progress);

}  // namespace weeklyd::reconcile
