#pragma once

#include "deliver/route.h"

namespace weeklyd::deliver {

/// Decides when a consumer may hold its queue: not while it is paused, unless for a replay, and not
/// while an operator's command claims it. A consumer that is off duty does not hold the lock, so
/// whoever gets the lock after setting a pause mark knows that nothing is in flight.
class Duty {
 public:
  /// Why the consumer must leave the queue alone.
  struct Leave {
    State state;
    std::string reason;
  };

  explicit Duty(const Assignment& assignment) : assignment_(assignment) {}

  /// Takes or releases the lock of `link`. Returns nothing if it is held and rows may go. It may
  /// wait a second for the lock.
  std::optional<Leave> attend(QueueLink& link, const mysql::Connection::OnWait& on_wait);

  /// Whether attend() has something new to do. Cheap to call often; `link` must be free.
  bool recalled(QueueLink& link);

  /// Sets a new replay's goal, and ends a replay that has reached it. Call it between windows.
  void follow_replay(Route& route);
  /// The queue was found empty, which ends a replay too.
  void found_empty();

  [[nodiscard]] bool replaying() const { return was_replaying_; }
  /// The most rows that may be taken from the next window.
  [[nodiscard]] std::size_t allowance() const;
  [[nodiscard]] bool accepts_dead() const;

 private:
  [[nodiscard]] std::optional<ReplayProgress> running_replay() const;
  std::optional<Leave> look(QueueLink& link);

  const Assignment& assignment_;
  std::unique_ptr<mysql::Claim> claim_;
  TimePoint looked_at_;
  bool was_replaying_ = false;
};

}  // namespace weeklyd::deliver
