#pragma once

#include <atomic>
#include <memory>

#include "core/threads.h"
#include "deliver/pacing/pace.h"
#include "deliver/status.h"

namespace weeklyd::deliver {

/// What a Replay asks of one queue's consumer, and how far that has come.
struct ReplayOrder {
  TimePoint began{};
  bool accept_dead = false;
  std::optional<Duration> since{};  ///< Before `began`; emptied once the cursor has been lowered.
  Totals before{};

  bool noticed = false;                 ///< By the consumer.
  std::optional<std::uint64_t> goal{};  ///< The Totals::removed at which it is finished.
  std::optional<TimePoint> holding_since{};
  std::optional<Gap> gap{};
  bool finished = false;
  std::string failure{};

  [[nodiscard]] bool over() const { return finished || !failure.empty(); }
};

/// How other threads reach a queue's consumer. It outlives a reload, so that the counters, the rate
/// cap and a replay in progress carry on.
struct QueueHandle {
  using SharedCap = std::shared_ptr<Guarded<RateCap>>;
  using SharedTime = std::shared_ptr<Guarded<std::optional<TimePoint>>>;

  QueueHandle(QueueStatus first, SharedCap cap, SharedTime rewind)
      : status(std::move(first)), rate_cap(std::move(cap)), last_rewind(std::move(rewind)) {}

  Guarded<QueueStatus> status;                 ///< From the consumer.
  Guarded<std::optional<ReplayOrder>> replay;  ///< To the consumer.
  SharedCap rate_cap;                          ///< One for the pipeline.
  SharedTime last_rewind;             ///< When any queue of this daemon last took a step in one.
  std::atomic<bool> retired = false;  ///< A reload has removed the queue.
};

using QueueHandles = std::vector<std::shared_ptr<QueueHandle>>;

}  // namespace weeklyd::deliver
