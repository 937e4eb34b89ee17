#include "drain/courier.h"

#include <future>

namespace weeklyd::drain {

bool Courier::carry(db::Rows rows, weekly::Writer& writer, std::size_t batch_limit) {
  try {
    while (!rows.empty() && !recalled_ && !crew_.throttle.lagging_replica(route_.destination)) {
      const db::Rows at_hand = rows.take(batch_limit);
      const Throttle::Slot slot = crew_.throttle.book(at_hand);
      const std::size_t settled = await(slot) ? carry_batch(at_hand, writer, slot) : 0;
      if (settled == 0) break;
      rows = rows.drop(settled);
    }
  } catch (const db::Error&) {
    catch_up();  // So that the connection, and with it the lock, can be kept.
    throw;
  }
  return catch_up() && rows.empty();
}

bool Courier::await(const Throttle::Slot& slot) {
  announce(slot.reason);
  route_.pulse();
  while (Clock::now() < slot.start && !crew_.stop.stop_requested()) {
    if (!catch_up() || crew_.duty.recalled(route_.link)) return false;
    sleep_for(std::min<Duration>(slot.start - Clock::now(), 100ms), crew_.stop);
    route_.pulse();
  }
  route_.check_hosts();
  return !crew_.stop.stop_requested();
}

std::size_t Courier::carry_batch(db::Rows rest, weekly::Writer& writer,
                                 const Throttle::Slot& slot) {
  if (!writer.transactional()) {
    // Such a write cannot be taken back, so all that could forbid it comes first.
    if (!catch_up()) return 0;
    route_.link.lock.confirm();
  }
  // A large batch is prepared while the server writes it, on the guess that it will take every row.
  constexpr std::size_t kWorthAThread = 128 * kKiB;
  auto guess =
      rest.take(slot.rows).bytes() < kWorthAThread
          ? std::future<std::optional<weekly::Checkpoint>>()
          : std::async(std::launch::async, [&] { return prepare(rest.take(slot.rows), {}); });
  const auto attempt = write(rest, writer, slot.rows);
  if (!attempt) return 0;
  const db::Rows batch = rest.take(attempt->rows);
  const bool guessed = guess.valid() && attempt->rows == slot.rows && attempt->refusals.empty();
  if (guess.valid()) guess.wait();
  const auto checkpoint = guessed ? guess.get() : prepare(batch, *attempt);
  if (!catch_up()) {
    writer.roll_back();
    return 0;
  }
  if (!attempt->refusals.empty()) route_.link.dead_letters.prepare();

  crew_.throttle.observe(slot, *attempt, route_.commit(writer, checkpoint));
  keep_dead_letters(batch, *attempt);
  if (!crew_.duty.accepts_dead()) crew_.precedents.history.record(*attempt);
  recalled_ = crew_.duty.recalled(route_.link);
  settle(batch, *attempt);
  settled_any_ = true;
  return batch.size();
}

std::optional<weekly::Attempt> Courier::write(db::Rows rest, weekly::Writer& writer,
                                              std::size_t count) {
  Trial trial(writer, crew_.precedents, rest, [this](const db::Error& error) {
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

}  // namespace weeklyd::drain
