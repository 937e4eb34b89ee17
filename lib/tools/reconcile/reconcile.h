#pragma once

#include <functional>

#include "config/config.h"

namespace weeklyd::reconcile {

struct Options {
  std::optional<Duration> since{};
  bool dry_run = false;
  std::optional<std::uint64_t> rate{};  ///< Of rows written.
};

/// What was found on one node.
struct Tally {
  std::string node{};
  std::uint64_t read = 0;
  std::uint64_t ignored =
      0;  ///< They do not match, or the manager does not name this node for them.
  std::uint64_t homeless = 0;  ///< Of those, the ones for whose member it names no node.
  std::uint64_t missing = 0;
  std::uint64_t older = 0;
  std::uint64_t written = 0;
  std::string failure{};  ///< Why it was not finished, or some of its rows were refused.
};

/// How far back a run goes; empty for all rows. Rows past the retention would only be purged again.
std::optional<Duration> reach(const config::Reconcile& settings, const Options& options);

using OnProgress =
    std::function<void(std::uint64_t read, std::uint64_t total, const std::string& node)>;

/// Writes to a table of the pipeline what the nodes have and it lacks, or has an older version of.
/// It never removes a row. Where its upserts lose to newer versions it is safe beside a drain, and
/// elsewhere it needs the pipeline paused, and keeps it so. A node that fails leaves the others to
/// go on. Throws if the manager, the destination or the pause fails at the start.
std::vector<Tally> reconcile(const config::Pipeline& pipeline, const config::Reconcile& settings,
                             const Options& options, const OnProgress& on_progress);

}  // namespace weeklyd::reconcile
