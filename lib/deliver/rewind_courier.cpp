#include "deliver/rewind_courier.h"

#include <algorithm>

namespace weeklyd::deliver {

void RewindCourier::deliver() {
  Archive& archive = ledger_.archive();
  start_ = archive.rewound();
  auto stretch = archive.read_owed(ledger_.rows_done_in(nullptr) + crew_.throttle.window_rows());
  route_.assignment.last_rewind.set(Clock::now());
  if (!stretch) archive.reload();
  if (!stretch && archive.rewound().seq != start_.seq) return;
  if (stretch) {
    entries_ = std::move(stretch->entries);
    ends_ = std::move(stretch->ends);
    done_ = ledger_.rows_done_in(&entries_.front());
    report_holes(stretch->damaged);
  }
  if (stretch && done_ < stretch->rows.size()) {
    mysql::Writer writer =
        route_.writer_for_stored(stretch->rows.columns(), Route::Numbers::Overwrite);
    carry(Rows(stretch->rows).drop(done_), writer, stretch->rows.size());
    return;
  }
  // With no row to carry it, the checkpoint must still come to say what the destination has.
  route_.link.lock.confirm();
  ledger_.swap_alone(checkpoint_at(done_));
  ledger_.redelivered();
  advance(done_);
}

void RewindCourier::report_holes(bool damaged) {
  if (damaged) {
    crew_.reporter.damaged_entry(entries_[0].seq);
    ledger_.archive().add_gap(
        {start_.seq == 0 ? entries_[0].written_at : start_.written_at, entries_[0].written_at});
  }
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].after_hole || entries_[i].seq != entry(i).seq + 1) {
      ledger_.archive().add_gap({entry(i).written_at, entries_[i].written_at});
    }
  }
}

std::size_t RewindCourier::entries_before(std::size_t row) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(ends_, row) - ends_.begin());
}

const mysql::Entry& RewindCourier::entry(std::size_t count) const {
  return count == 0 ? start_ : entries_[count - 1];
}

mysql::Checkpoint RewindCourier::checkpoint_at(std::size_t row) const {
  const std::size_t whole = entries_before(row);
  const std::size_t part = row - (whole == 0 ? 0 : ends_[whole - 1]);
  if (part > 0) return checkpoint_within(entry(whole), entry(whole + 1), part);
  return checkpoint_within(whole == 0 ? mysql::Entry() : entry(whole - 1), entry(whole));
}

std::uint64_t RewindCourier::rows_left() const {
  const std::uint64_t total = ledger_.archive().head().total_rows;
  return total - std::min(total, start_.total_rows + done_);
}

void RewindCourier::announce(const std::string& pace) {
  crew_.reporter.rewinding(rows_left(), pace);
}

std::optional<mysql::Checkpoint> RewindCourier::prepare(Rows batch,
                                                        const mysql::Attempt& /*attempt*/) {
  return checkpoint_at(done_ + batch.size());
}

void RewindCourier::settle(Rows batch, const mysql::Attempt& attempt) {
  done_ += batch.size();
  ledger_.redelivered();
  recalled_ = crew_.duty.recalled(route_.link);
  crew_.reporter.redelivered(attempt, rows_left());
  advance(done_);
}

void RewindCourier::advance(std::size_t row) {
  ledger_.archive().advance_to(entry(entries_before(row)));
  if (!ledger_.rewinding()) crew_.reporter.rewound();
}

}  // namespace weeklyd::deliver
