#pragma once

#include <map>
#include <set>

#include "core/env.h"
#include "core/threads.h"
#include "deliver/interfaces/writer.h"
#include "deliver/status.h"

namespace weeklyd::deliver {

/// Turns what happens to one consumer into its status and its log lines. Each cause of a hold is
/// logged once, however often it is retried, and the hold ends only when something has worked.
class Reporter {
 public:
  /// After `stop` it only counts, and leaves the state to the consumer that a reload has started.
  Reporter(Env& env, Guarded<QueueStatus>& status, std::stop_token stop);

  /// Paused or standing by.
  void absent(State state, const std::string& reason);
  void writing_to(std::string host);
  /// Both servers answered, and nothing waits.
  void idle() {
    working(State::Idle);
    said_.clear();
  }
  /// Rows are on their way, but held back for `reason` if that is not empty.
  void trying(const std::string& reason);
  /// No row is tried until `reason` has passed.
  void throttled(const std::string& reason) { working(State::Throttled, reason); }
  void committed(const Attempt& attempt, const Latencies& latencies);
  /// As trying(), for a batch from the journal.
  void rewinding(std::uint64_t rows_left, const std::string& pace);
  void redelivered(const Attempt& attempt);
  /// The cursor has been raised, which ends a hold.
  void rewound_to(std::uint64_t rows_left);
  /// A short, ordinary wait, which is no fault, and ends none.
  void waiting(const std::string& reason) {
    enter(State::Holding, reason, std::string(kEndsByItself));
  }
  void purged(std::size_t rows) {
    status_.with([rows](QueueStatus& status) { status.totals.purged += rows; });
  }
  /// `all` if no delivered row is left in the queue.
  void removed(std::size_t rows, bool all);
  /// Dead letters that were tried again have been written.
  void arrived(std::size_t rows);
  void damaged_entry(std::uint64_t seq);
  /// An error that was overcome at once.
  void retried(const Error& error);
  void holding(const Error& error);
  [[nodiscard]] const Log& log() const { return log_; }
  [[nodiscard]] Duration held_for() const {
    return logged_causes_.empty() ? Duration() : env_.now() - held_since_;
  }

 private:
  /// Rivals take turns at a lasting fault. Each says so once an hour, unless it has worked since.
  bool is_news(const std::string& what);
  void enter(State state, std::string reason, std::string next = "", std::string row = "");
  /// Returns how many rows were accepted.
  std::uint64_t count_refusals(const Attempt& attempt);
  void working(State state, std::string reason = "");

  Env& env_;
  Guarded<QueueStatus>& status_;
  std::stop_token stop_;
  Log log_;
  State state_ = State::Holding;
  std::set<std::string> logged_causes_;  ///< Of the present hold.
  std::map<std::string, TimePoint> said_;
  TimePoint held_since_;
  std::uint64_t damaged_ = 0;  ///< The last entry logged as such.
  std::string pace_;           ///< The last reason given to trying().
};

}  // namespace weeklyd::deliver
