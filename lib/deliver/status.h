#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/clock.h"
#include "core/error.h"
#include "core/threads.h"
#include "deliver/journal/state.h"
#include "deliver/pacing/pace.h"

/// What a consumer publishes about its queue, as plain values.
namespace weeklyd::deliver {

enum class State { Idle, Draining, Throttled, Holding, Rewinding, Paused, Standby };

constexpr std::array<std::string_view, 7> kStateNames = {
    "idle", "draining", "throttled", "holding", "rewinding", "paused", "standby"};

inline std::string_view name_of(State state) {
  return kStateNames.at(static_cast<std::size_t>(state));
}

inline std::string paused_reason(Duration age) {
  return "since " + format_duration(age) + " ago, until 'weeklyd resume'";
}

/// The next step in a hold that is no fault.
constexpr std::string_view kEndsByItself = "wait, since this ends by itself";

/// Seconds from enqueue to commit.
struct Latencies {
  static constexpr std::array kBounds = {0.001, 0.0025, 0.005, 0.01,   0.025,  0.05,
                                         0.1,   0.25,   0.5,   1.0,    2.5,    5.0,
                                         15.0,  60.0,   300.0, 1800.0, 21600.0};

  std::array<std::uint64_t, kBounds.size() + 1> counts{};  ///< Per bucket; the last has no bound.
  double sum = 0;

  void observe(double seconds) {
    ++counts.at(
        static_cast<std::size_t>(std::ranges::lower_bound(kBounds, seconds) - kBounds.begin()));
    sum += seconds;
  }
  void add(const Latencies& other) {
    std::ranges::transform(counts, other.counts, counts.begin(), std::plus());
    sum += other.sum;
  }
};

/// Counted since the daemon started.
struct Totals {
  std::uint64_t written = 0;
  std::uint64_t dead = 0;
  std::uint64_t dropped = 0;
  std::uint64_t redelivered = 0;
  std::uint64_t removed = 0;
  std::uint64_t purged = 0;
  std::array<std::uint64_t, kErrorClassNames.size()> errors{};
  Latencies latencies{};

  [[nodiscard]] std::uint64_t delivered() const { return written + dead + dropped + redelivered; }
};

struct JournalFigures {
  std::uint64_t bytes = 0;
  std::uint64_t rows_owed = 0;  ///< By a rewind.
  std::optional<Gap> gap{};
  /// If the gap is of entries that a new destination skipped: the time of the oldest.
  std::optional<UnixTime> replay_since{};
  bool short_of_room = false;  ///< Or, for any reason, the last batch has no entry.
  bool sees_disk = false;
};

/// Read from the queue's server. A figure that could not be read is empty.
struct Backlog {
  std::optional<std::uint64_t> rows{};
  std::optional<std::uint64_t> bytes{};
  std::optional<double> lag_seconds{};
  std::optional<std::uint64_t> dead_letters{};
  std::optional<JournalFigures> journal{};
  std::optional<double> rate{};              ///< Rows delivered per second, lately.
  std::optional<double> seconds_to_empty{};  ///< Empty unless the queue is shrinking.
  TimePoint read_at{};
};

struct QueueStatus {
  std::string pipeline{};
  std::string queue{};     ///< "server/table".
  std::string location{};  ///< See config::Table::location().
  State state = State::Holding;
  std::string reason = "starting";
  std::string next_step = std::string(kEndsByItself);  ///< For an operator, in a hold.
  std::string row{};               ///< The digest of the row that the hold may be about.
  std::string destination{};       ///< The host that it writes to; empty if it has none open.
  TimePoint failed_at{};           ///< When it last tried, and had to hold.
  std::uint64_t failed_tries = 0;  ///< In the present hold.
  std::uint64_t rows_to_rewind = 0;
  Totals totals{};
  Backlog backlog{};
  bool alive = true;  ///< Its threads are making their rounds, whatever the servers are doing.
};

/// What a Replay asks of one queue's consumer, and how far that has come.
struct ReplayOrder {
  TimePoint began{};
  bool accept_dead = false;
  std::optional<Duration> since{};  ///< Before `began`; emptied once the cursor has been lowered.
  std::string table{};              ///< If not empty, `since` is for this table alone.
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
