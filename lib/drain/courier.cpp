#include "drain/courier.h"

#include <utility>

namespace weeklyd::drain {

bool Courier::deliver() {
  db::Rows rest = db::Rows(window_.rows).take(crew_.duty.allowance());
  const bool whole = rest.size() == window_.rows.size();
  try {
    while (!rest.empty() && !recalled_ && !crew_.throttle.lagging_replica(route_.destination)) {
      const db::Rows at_hand = rest.take(route_.queue->removal_limit());
      const Throttle::Slot slot = crew_.throttle.book(at_hand);
      const std::size_t settled = await(slot) ? deliver_batch(at_hand, slot) : 0;
      if (settled == 0) break;
      rest = rest.drop(settled);
    }
  } catch (const db::Error&) {
    finish_removal();  // So that the connection, and with it the lock, can be kept.
    throw;
  }
  return finish_removal() && rest.empty() && whole;
}

bool Courier::await(const Throttle::Slot& slot) {
  crew_.reporter.trying(slot.reason);
  route_.pulse();
  while (Clock::now() < slot.start && !crew_.stop.stop_requested()) {
    if (!finish_removal() || crew_.duty.recalled(route_.link)) return false;
    sleep_for(std::min<Duration>(slot.start - Clock::now(), 100ms), crew_.stop);
    route_.pulse();
  }
  route_.check_hosts();
  return !crew_.stop.stop_requested();
}

std::size_t Courier::deliver_batch(db::Rows rest, const Throttle::Slot& slot) {
  if (!route_.writer.transactional()) {
    // Such a write cannot be taken back, so all that could forbid it comes first.
    if (!finish_removal()) return 0;
    route_.link.lock.confirm();
  }
  const auto attempt = write(rest, slot.rows);
  if (!attempt) return 0;
  const db::Rows rows = rest.take(attempt->rows);
  const queue::Removal removal = route_.queue->prepare_removal(rows);
  if (!finish_removal()) {
    route_.writer.roll_back();
    return 0;
  }
  if (!attempt->refusals.empty()) route_.link.dead_letters.prepare();

  crew_.throttle.observe(slot, rows.size(), attempt->busy + route_.commit(route_.writer));
  const Latencies waited = latencies(rows, *attempt);
  keep_dead_letters(rows, *attempt);
  if (!crew_.duty.accepts_dead()) crew_.precedents.history.record(*attempt);
  crew_.reporter.committed(*attempt, waited);

  recalled_ = crew_.duty.recalled(route_.link);
  route_.queue->start_removal(removal);
  removing_ = removal.rows;
  settled_any_ = true;
  return rows.size();
}

std::optional<weekly::Attempt> Courier::write(db::Rows rest, std::size_t count) {
  Trial trial(route_.writer, crew_.precedents, rest, [this](const db::Error& error) {
    crew_.reporter.retried(error);
    route_.pulse();
  });
  if (crew_.duty.accepts_dead()) trial.accept_floods();
  auto outcome = trial.run(count);
  if (auto* attempt = std::get_if<weekly::Attempt>(&outcome)) return std::move(*attempt);
  if (settled_any_) return std::nullopt;  // A fresh window may reach a witness that this one lacks.
  throw std::get<db::Error>(std::move(outcome));
}

void Courier::keep_dead_letters(db::Rows rows, const weekly::Attempt& attempt) {
  std::vector<store::DeadLetters::Refused> letters;
  for (const auto& [row, error] : attempt.refusals) {
    letters.push_back({rows.only(row), error.code(), error.origin().message});
  }
  if (!letters.empty()) route_.link.dead_letters.add(letters);
}

Latencies Courier::latencies(db::Rows rows, const weekly::Attempt& attempt) const {
  Latencies waited;
  if (!route_.enqueue_column) return waited;
  const std::size_t column = *route_.enqueue_column;
  const double since_read = to_seconds(Clock::now() - window_.read_at);
  auto refusal = attempt.refusals.begin();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (refusal != attempt.refusals.end() && refusal->row == row) {
      ++refusal;
    } else if (const auto age = queue::age_of(rows.value(row, column), rows.columns()[column].type,
                                              window_.server_time)) {
      waited.observe(*age + since_read);
    }
  }
  return waited;
}

bool Courier::finish_removal() {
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
