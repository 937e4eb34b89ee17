#include "deliver/queue_courier.h"

#include <utility>

namespace weeklyd::deliver {

bool QueueCourier::deliver() {
  Undeleted& undeleted = crew_.undeleted;
  if (undeleted.commit != route_.last_commit() ||
      !window_.fingerprints.starts_with(undeleted.fingerprints))
    undeleted = {};
  if (undeleted.rows() > 0) {
    delete_undeleted();
    return false;
  }
  const Rows rows = Rows(window_.rows).take(crew_.duty.allowance());
  return carry(rows, route_.writer, route_.queue->removal_limit()) &&
         rows.size() == window_.rows.size();
}

void QueueCourier::delete_undeleted() {
  Undeleted& undeleted = crew_.undeleted;
  for (Rows rest = Rows(window_.rows).take(undeleted.rows()); !rest.empty();) {
    const Rows some = rest.take(undeleted.at_once);
    removal_ = route_.queue->prepare_removal(window_, some);
    start_removal(some);
    if (!catch_up()) return;
    rest = rest.drop(some.size());
    undeleted.at_once *= 2;
  }
}

std::optional<mysql::Checkpoint> QueueCourier::prepare(Rows batch, const mysql::Attempt& attempt) {
  removal_ = route_.queue->prepare_removal(window_, batch);
  ages_ = ages(batch, attempt);
  return route_.ledger ? std::optional(route_.ledger->prepare(batch, attempt)) : std::nullopt;
}

void QueueCourier::settle(Rows batch, const mysql::Attempt& attempt) {
  const double since_read = to_seconds(Clock::now() - window_.read_at);
  Latencies waited;
  for (const double age : ages_) waited.observe(age + since_read);
  crew_.reporter.committed(attempt, waited);
  if (route_.ledger) route_.ledger->record();
  crew_.undeleted = {std::string(window_.fingerprints_of(batch)), route_.last_commit(),
                     batch.size()};
  recalled_ = crew_.duty.recalled(route_.link);
  start_removal(batch);
}

void QueueCourier::start_removal(Rows rows) {
  try {
    route_.review_removal();
    route_.queue->start_removal(removal_);
  } catch (const Error& error) {
    refused_removal(error, rows);
  }
  removing_ = rows;
}

void QueueCourier::refused_removal(const Error& error, Rows rows) {
  crew_.undeleted.at_once = std::max<std::size_t>(rows.size() / 2, 1);
  route_.link.connection.recover_from(error);
  throw at_head(as_refused_removal(error), route_.writer, rows);
}

std::vector<double> QueueCourier::ages(Rows rows, const mysql::Attempt& attempt) const {
  std::vector<double> waited;
  if (!route_.enqueue_column) return waited;
  const std::size_t column = *route_.enqueue_column;
  auto refusal = attempt.refusals.begin();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (refusal != attempt.refusals.end() && refusal->row == row) {
      ++refusal;
    } else if (const auto age = mysql::age_of(rows.value(row, column), rows.columns()[column].type,
                                              window_.server_time)) {
      waited.push_back(*age);
    }
  }
  return waited;
}

bool QueueCourier::catch_up() {
  if (removing_.empty()) return true;
  const Rows asked = std::exchange(removing_, removing_.take(0));
  std::size_t removed = 0;
  try {
    removed = route_.queue->finish_removal();
  } catch (const Error& error) {
    refused_removal(error, asked);
  }
  // After a short delete, it is not known which rows are left.
  std::string& undeleted = crew_.undeleted.fingerprints;
  if (removed > 0)
    undeleted.erase(
        0, removed == asked.size() ? window_.fingerprints_of(asked).size() : undeleted.size());
  crew_.reporter.removed(removed, undeleted.empty());
  // Another consumer may take a row from under us now and then, but not every time.
  constexpr std::size_t kMostFruitless = 20;
  crew_.fruitless_removals = removed == 0 ? crew_.fruitless_removals + 1 : 0;
  if (crew_.fruitless_removals > kMostFruitless) {
    throw Error(ErrorClass::NeedsPerson,
                "rows that were delivered are not found in the queue when they are to be "
                "deleted; is another program consuming or updating it?");
  }
  return removed == asked.size();
}

}  // namespace weeklyd::deliver
