#pragma once

#include "drain/duty.h"
#include "drain/reporter.h"
#include "drain/throttle.h"
#include "drain/trial.h"

namespace weeklyd::drain {

/// The parts of a consumer that outlast its windows and its connections.
struct Crew {
  Crew(const Assignment& assignment, std::stop_token stop_token)
      : stop(std::move(stop_token)),
        reporter(assignment.status, stop),
        duty(assignment),
        throttle(assignment) {}

  std::stop_token stop;
  Reporter reporter;
  Duty duty;
  Throttle throttle;
  Precedents precedents;
  std::size_t fruitless_removals = 0;  ///< In a row.
};

/// Carries one window along a route, batch by batch: write, confirm the lock, commit, keep the
/// dead letters, and only then delete, while the next batch is being written.
class Courier {
 public:
  Courier(Route& route, Crew& crew, const queue::Window& window)
      : route_(route), crew_(crew), window_(window) {}

  /// Returns whether the whole window has left the queue. Whatever has not, also after a throw, is
  /// to be read again. After a throw, drop the route.
  bool deliver();

 private:
  /// Returns false if the rest of the window must wait.
  bool await(const Throttle::Slot& slot);
  /// How many of `rest` were settled; 0 if the window has to be read again.
  std::size_t deliver_batch(db::Rows rest, const Throttle::Slot& slot);
  /// Leaves open a transaction that may be committed. Empty if the window has to be read again.
  std::optional<weekly::Attempt> write(db::Rows rest, std::size_t count);
  void keep_dead_letters(db::Rows rows, const weekly::Attempt& attempt);
  [[nodiscard]] Latencies latencies(db::Rows rows, const weekly::Attempt& attempt) const;
  /// Whether every row of the removal in flight went.
  bool finish_removal();

  Route& route_;
  Crew& crew_;
  const queue::Window& window_;
  std::size_t removing_ = 0;  ///< Rows of the DELETE in flight.
  bool settled_any_ = false;
  bool recalled_ = false;
};

}  // namespace weeklyd::drain
