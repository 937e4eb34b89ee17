#pragma once

#include <set>
#include <variant>

#include "deliver/refusals/verdict.h"

namespace weeklyd::deliver {

/// What a consumer remembers of refusals, from one window to the next and across reconnections.
struct Precedents {
  std::string definition{};  ///< The destination table's, under which they were met.
  RefusalHistory history{};
  std::optional<Error> hold{};  ///< Why the row at the head is being held.
  TimePoint review_at{};        ///< Until then, only that row is tried.
};

/// Writes a batch, again if need be, until what it has written may be committed and what was
/// refused is surely bad. It commits nothing.
class Trial {
 public:
  /// Told of each deadlock or lock wait before it is retried.
  using OnRetry = std::function<void(const Error&)>;

  /// `rows` are all that are at hand, starting with the batch. Borrows its arguments.
  Trial(mysql::Writer& writer, Precedents& precedents, Rows rows, OnRetry on_retry);

  /// An operator has said that the refused rows are bad, however many they are. That also stands
  /// for a witness against rows that have no partition.
  void accept_floods();

  /// Aims at the first `count` rows, and may settle fewer or more. Returns what it wrote, with the
  /// transaction open; or, with none open, why not even the first row can be settled.
  std::variant<mysql::Attempt, Error> run(std::size_t count);

 private:
  mysql::Attempt write(Rows rows);
  [[nodiscard]] std::optional<Obstacle> obstacle_in(const mysql::Attempt& attempt) const;
  /// The rows that `attempt` refused for an unclear reason, and that have not been tried alone.
  [[nodiscard]] std::vector<std::size_t> untried_alone(const mysql::Attempt& attempt) const;
  bool refused_alone(std::size_t row);
  /// A small batch cannot show a flood. This looks further before its rows become dead letters.
  std::optional<Obstacle> flood_ahead();
  Error hold_for(const Obstacle& obstacle);

  mysql::Writer& writer_;
  Precedents& precedents_;
  Rows rows_;
  OnRetry on_retry_;
  TimePoint began_ = Clock::now();
  std::set<std::size_t> refused_alone_;
  bool floods_accepted_ = false;
};

}  // namespace weeklyd::deliver
