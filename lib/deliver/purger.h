#pragma once

#include "deliver/interfaces/destination.h"
#include "deliver/pacing/pace.h"
#include "deliver/reporter.h"

namespace weeklyd::deliver {

/// Applies one table's retention in small steps between a consumer's windows, so that whatever
/// stops the consumer, such as a pause or a replica, stops it too. Borrows its arguments.
class Purger {
 public:
  /// The `table` must have a retention.
  Purger(Env& env, const config::Pipeline& pipeline, const config::DestinationTable& table,
         Reporter& reporter)
      : env_(env),
        log_(env, pipeline.name),
        reporter_(reporter),
        table_(table),
        label_(pipeline.to.locate(table).label()),
        pacer_(pipeline.target_commit_time / 4, pipeline.to.server.timeout) {}

  /// Takes a step if one is due. A failure is logged, and holds no row unless the server is lost.
  void step(Destination& destination);

  /// When the next step is due, if the last one left more to do.
  [[nodiscard]] std::optional<TimePoint> busy_until() const {
    return busy_ ? std::optional(due_) : std::nullopt;
  }

 private:
  void schedule(Duration took, bool busy);

  Env& env_;
  Log log_;
  Reporter& reporter_;
  const config::DestinationTable& table_;
  std::string label_;
  Pacer pacer_;
  TimePoint due_;
  Backoff backoff_{100ms, 1h, 1};  ///< While steps lose the session.
  bool busy_ = false;
  bool announced_ = false;
  std::string logged_;  ///< The failure that goes on.
};

}  // namespace weeklyd::deliver
