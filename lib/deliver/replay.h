#pragma once

#include <boost/core/noncopyable.hpp>

#include "core/env.h"
#include "deliver/journal/journal.h"
#include "deliver/status.h"
#include "deliver/tables.h"

namespace weeklyd::deliver {

struct ReplayRequest {
  std::vector<std::string> pipelines{};
  std::optional<std::uint64_t> rate{};  ///< For each pipeline.
  bool accept_dead = false;
  /// First deliver again what was delivered this long ago or later.
  std::optional<Duration> since{};
  std::string table{};  ///< If not empty, `since` is for this table alone.
};

/// How far a replay has come, over all its queues.
struct ReplayReport {
  std::optional<std::uint64_t> total{};  ///< Empty until every queue is counted.
  std::uint64_t done = 0;
  std::uint64_t written = 0;
  std::uint64_t dead = 0;
  std::uint64_t dropped = 0;
  std::uint64_t redelivered = 0;
  std::vector<std::string> gaps{};
  std::string waiting_for{};  ///< What slows it down, if anything does.
  std::vector<std::string> failures{};
  bool over = false;
};

/// Has running consumers deliver what is in their queues now, paused or not, for as long as this
/// exists. The consumers do the work; this only asks, and watches.
class Replay : boost::noncopyable {
 public:
  /// Throws std::runtime_error if one of `queues` is being replayed already.
  Replay(Env& env, QueueHandles queues, const ReplayRequest& request);
  ~Replay();

  /// Call it a few times a second: it also gives up on a queue that keeps holding.
  ReplayReport poll();

 private:
  Env& env_;
  QueueHandles queues_;
};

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
