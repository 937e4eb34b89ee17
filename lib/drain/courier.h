#pragma once

#include "drain/crew.h"

namespace weeklyd::drain {

/// Carries rows along a route, batch by batch and at the pace allowed: write, confirm the lock,
/// commit, keep the dead letters. What follows a commit depends on where the rows came from.
/// After a throw, drop the route.
class Courier {
 public:
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  virtual ~Courier() = default;

 protected:
  Courier(Route& route, Crew& crew) : route_(route), crew_(crew) {}

  /// Returns whether all `rows` were settled. Those that were not are to be read again.
  bool carry(db::Rows rows, weekly::Writer& writer, std::size_t batch_limit);

  /// Called before each batch. `pace` says why it is held back, if it is.
  virtual void announce(const std::string& pace) = 0;
  /// Called with the `batch` written but not committed. Returns the checkpoint that goes with it.
  /// It may also be called ahead, on another thread, so it must use no connection.
  virtual std::optional<weekly::Checkpoint> prepare(db::Rows batch,
                                                    const weekly::Attempt& attempt) = 0;
  /// Waits for what settle() left running on the queue's connection. Returns false if that puts the
  /// remaining rows in doubt.
  virtual bool catch_up() { return true; }
  /// Called once the batch and its dead letters are committed.
  virtual void settle(db::Rows batch, const weekly::Attempt& attempt) = 0;

  Route& route_;
  Crew& crew_;

 private:
  /// Returns false if the remaining rows must wait.
  bool await(const Throttle::Slot& slot);
  /// How many of `rest` were settled; 0 if they have to be read again.
  std::size_t carry_batch(db::Rows rest, weekly::Writer& writer, const Throttle::Slot& slot);
  /// Leaves open a transaction that may be committed. Empty if the rows have to be read again.
  std::optional<weekly::Attempt> write(db::Rows rest, weekly::Writer& writer, std::size_t count);
  void keep_dead_letters(db::Rows rows, const weekly::Attempt& attempt);

  bool settled_any_ = false;
  bool recalled_ = false;
};

}  // namespace weeklyd::drain
