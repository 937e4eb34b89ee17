#pragma once

#include "deliver/handle.h"
#include "deliver/journal/journal.h"
#include "deliver/tables.h"

namespace weeklyd::deliver {

/// A consumer's side of a Replay. Borrows its arguments.
class ReplayTracker {
 public:
  ReplayTracker(Env& env, QueueHandle& handle) : env_(env), handle_(handle) {}

  /// Takes note of the present order. A replay overrides a pause that came before it, but not one
  /// that came after. Returns whether one goes on, here or on another of its queues.
  bool notice(std::optional<Duration> paused_for, TimePoint asked_at);
  /// Whether an order has come or gone since notice().
  [[nodiscard]] bool has_news() const;
  /// Whether notice() found one that this queue has yet to finish.
  [[nodiscard]] bool active() const { return active_; }

  /// Sets a new replay's goal, and ends a replay that has reached it. Call it between windows.
  /// `journal` is null if it is off.
  void follow(Tables& tables, Journal* journal);
  /// The queue was found empty, which ends a replay too.
  void found_empty();
  /// The most rows that may be taken from the next window.
  [[nodiscard]] std::size_t allowance() const;
  [[nodiscard]] bool accepts_dead() const;

 private:
  [[nodiscard]] std::optional<ReplayOrder> running() const;

  Env& env_;
  QueueHandle& handle_;
  bool active_ = false;
};

}  // namespace weeklyd::deliver
