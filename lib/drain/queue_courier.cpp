#include "drain/queue_courier.h"

#include <utility>

namespace weeklyd::drain {

bool QueueCourier::deliver() {
  const db::Rows rows = db::Rows(window_.rows).take(crew_.duty.allowance());
  return carry(rows, route_.writer, route_.queue->removal_limit()) &&
         rows.size() == window_.rows.size();
}

std::optional<weekly::Checkpoint> QueueCourier::prepare(db::Rows batch,
                                                        const weekly::Attempt& attempt) {
  removal_ = route_.queue->prepare_removal(window_, batch);
  ages_ = ages(batch, attempt);
  return route_.ledger ? std::optional(route_.ledger->prepare(batch, attempt)) : std::nullopt;
}

void QueueCourier::settle(db::Rows /*batch*/, const weekly::Attempt& attempt) {
  const double since_read = to_seconds(Clock::now() - window_.read_at);
  Latencies waited;
  for (const double age : ages_) waited.observe(age + since_read);
  crew_.reporter.committed(attempt, waited);
  if (route_.ledger) route_.ledger->record();
  route_.queue->start_removal(removal_);
  removing_ = removal_.rows;
}

std::vector<double> QueueCourier::ages(db::Rows rows, const weekly::Attempt& attempt) const {
  std::vector<double> waited;
  if (!route_.enqueue_column) return waited;
  const std::size_t column = *route_.enqueue_column;
  auto refusal = attempt.refusals.begin();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (refusal != attempt.refusals.end() && refusal->row == row) {
      ++refusal;
    } else if (const auto age = queue::age_of(rows.value(row, column), rows.columns()[column].type,
                                              window_.server_time)) {
      waited.push_back(*age);
    }
  }
  return waited;
}

bool QueueCourier::catch_up() {
  if (removing_ == 0) return true;
  const std::size_t asked = std::exchange(removing_, 0);
  const std::size_t removed = route_.queue->finish_removal();
  crew_.reporter.removed(removed);
  // Another consumer may take a row from under us now and then, but not every time.
  constexpr std::size_t kMostFruitless = 20;
  crew_.fruitless_removals = removed == 0 ? crew_.fruitless_removals + 1 : 0;
  if (crew_.fruitless_removals > kMostFruitless) {
    throw db::Error(db::ErrorClass::NeedsPerson,
                    "rows that were delivered are not found in the queue when they are to be "
                    "deleted; is another program consuming or updating it?");
  }
  return removed == asked;
}

}  // namespace weeklyd::drain
