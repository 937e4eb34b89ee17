#pragma once

#include "deliver/crew.h"

namespace weeklyd::deliver {

/// Carries rows along a route, batch by batch and at the pace allowed: write, confirm the lock,
/// commit, keep the dead letters. What follows a commit depends on where the rows came from.
/// After a throw, drop the route.
class Courier {
 public:
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;
  virtual ~Courier() = default;

 protected:
  /// `origin` says where the rows come from.
  Courier(Route& route, Crew& crew, mysql::Retry origin)
      : route_(route), crew_(crew), origin_(origin) {}

  /// Returns whether all `rows` were settled. Those that were not are to be read again.
  bool carry(Rows rows, mysql::Writer& writer, std::size_t batch_limit);

  /// Called before each batch. `pace` says why it is held back, if it is.
  virtual void announce(const std::string& pace) = 0;
  /// Called with the `batch` written but not committed. Returns the checkpoint that goes with it.
  /// It may also be called ahead, on another thread, so it must use no connection.
  virtual std::optional<mysql::Checkpoint> prepare(Rows batch, const mysql::Attempt& attempt) = 0;
  /// Waits for what settle() left running on the queue's connection. Returns false if that puts the
  /// remaining rows in doubt.
  virtual bool catch_up() { return true; }
  /// Called once the batch and its dead letters are committed.
  virtual void settle(Rows batch, const mysql::Attempt& attempt) = 0;

  /// `error`, with the key of the first of `rows` for `status`.
  static Error at_head(const Error& error, const mysql::Writer& writer, Rows rows);

  Route& route_;
  Crew& crew_;
  bool recalled_ = false;  ///< For settle() to set, while the queue's connection is free.

 private:
  /// Returns false if the remaining rows must wait.
  bool await(const Throttle::Slot& slot);
  /// How many of `rest` were settled; 0 if they have to be read again.
  std::size_t carry_batch(Rows rest, mysql::Writer& writer, const Throttle::Slot& slot);
  /// Leaves open a transaction that may be committed. Empty if the rows have to be read again.
  std::optional<mysql::Attempt> write(Rows rest, mysql::Writer& writer, std::size_t count);
  [[nodiscard]] Error with_cure(const Error& hold, const mysql::Writer& writer) const;

  mysql::Retry origin_;
  bool overlapping_ = true;  ///< A batch is written while the queue's server finishes the last.
  bool settled_any_ = false;
};

}  // namespace weeklyd::deliver
