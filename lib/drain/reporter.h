#pragma once

#include <set>

#include "base/guarded.h"
#include "drain/status.h"
#include "weekly/writer.h"

namespace weeklyd::drain {

/// Turns what happens to one consumer into its status and its log lines. Each cause of a hold is
/// logged once, however often it is retried, and the hold ends only when something has worked.
class Reporter {
 public:
  explicit Reporter(Guarded<QueueStatus>& status);

  void standing_by();
  /// Both servers answered, and nothing waits.
  void idle();
  /// A batch is being tried.
  void trying();
  void committed(const weekly::Attempt& attempt, const Latencies& latencies);
  void removed(std::size_t rows);
  /// An error that was overcome at once.
  void retried(const db::Error& error);
  void holding(const db::Error& error);

 private:
  void enter(State state, std::string reason = "");
  void working(State state);

  Guarded<QueueStatus>& status_;
  std::string label_;
  State state_ = State::Holding;
  std::set<std::string> logged_causes_;  ///< Of the present hold.
  TimePoint held_since_;
};

}  // namespace weeklyd::drain
