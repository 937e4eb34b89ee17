#pragma once

#include "deliver/courier.h"

namespace weeklyd::deliver {

/// Delivers the next entries that a rewind owes, and moves the cursor behind them.
class RewindCourier final : public Courier {
 public:
  /// `ledger` is the route's, and is rewinding.
  RewindCourier(Route& route, Crew& crew, Ledger& ledger)
      : Courier(route, crew, mysql::Retry::FromJournal), ledger_(ledger) {}

  void deliver();

 private:
  void announce(const std::string& pace) override;
  std::optional<mysql::Checkpoint> prepare(Rows batch, const mysql::Attempt& attempt) override;
  void settle(Rows batch, const mysql::Attempt& attempt) override;

  /// How many of the stretch's entries lie wholly before `row`.
  [[nodiscard]] std::size_t entries_before(std::size_t row) const;
  /// The last of the first `count` entries; for 0, the one before the stretch.
  [[nodiscard]] const mysql::Entry& entry(std::size_t count) const;
  [[nodiscard]] mysql::Checkpoint checkpoint_at(std::size_t row) const;
  [[nodiscard]] std::uint64_t rows_left() const;
  /// Reports the holes that are about to be passed, before any checkpoint claims that they are.
  void report_holes(bool damaged);
  void advance(std::size_t row);

  Ledger& ledger_;
  mysql::Entry start_;
  std::vector<mysql::Entry> entries_;
  std::vector<std::size_t> ends_;
  std::size_t done_ = 0;  ///< Rows of the stretch.
};

}  // namespace weeklyd::deliver
