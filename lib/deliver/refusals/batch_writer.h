#pragma once

#include <expected>
#include <set>

#include "deliver/connections.h"
#include "deliver/refusals/verdict.h"

namespace weeklyd::deliver {

/// Writes a batch, again if need be, until what it has written may be committed and what was
/// refused is surely bad. It commits nothing, and remembers the refusals from batch to batch.
/// Borrows its arguments.
class BatchWriter {
 public:
  /// Told of each deadlock or lock wait before it is retried.
  using OnRetry = std::function<void(const Error&)>;

  BatchWriter(Env& env, Connections& connections, OnRetry on_retry)
      : env_(env), connections_(connections), on_retry_(std::move(on_retry)) {}

  /// Aims at the first `count` of `rows`, and may settle fewer or more. Returns what it wrote, with
  /// the transaction open; or, with none open, why not even the first row can be settled. With
  /// `accept_floods`, no number of refused rows is too many, and one with no partition is bad.
  std::expected<Attempt, Error> write(Writer& writer, Rows rows, std::size_t count,
                                      bool accept_floods);
  /// What write() returned has been committed.
  void committed(const Attempt& attempt) {
    if (!floods_accepted_) history_.record(attempt);
  }
  void forgive(std::size_t rows) { history_.forgive(rows); }

 private:
  std::expected<Attempt, Error> settle(std::size_t count);
  [[nodiscard]] Rows rows_within_reach() const {
    return rows_.take(RefusalHistory::reach(writer_->plan().routes));
  }
  /// Retries contention for a while.
  Attempt write(Rows rows);
  [[nodiscard]] std::optional<Obstacle> obstacle_in(const Attempt& attempt) const;
  /// The rows that `attempt` refused for an unclear reason, and that have not been tried alone.
  [[nodiscard]] std::vector<std::size_t> untried_alone(const Attempt& attempt) const;
  bool refused_alone(std::size_t row);
  /// A small batch cannot show a flood. This looks further before its rows become dead letters.
  std::optional<Obstacle> flood_ahead();
  Error hold_for(const Obstacle& obstacle);

  Env& env_;
  Connections& connections_;
  OnRetry on_retry_;

  std::string definition_;  ///< The tables', under which the next three were learnt.
  RefusalHistory history_;
  std::optional<Error> hold_;  ///< Why the row at the head is being held.
  TimePoint review_at_;        ///< Until then, only that row is tried.

  // Of the present call.
  Writer* writer_ = nullptr;
  Rows rows_;
  bool floods_accepted_ = false;
  TimePoint began_;
  std::set<std::size_t> refused_alone_;
};

}  // namespace weeklyd::deliver
