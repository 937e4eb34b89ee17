#include "deliver/courier.h"

#include <fmt/core.h>

#include <future>

#include "mysql/destination/keys.h"

namespace weeklyd::deliver {

bool Courier::carry(Rows rows, mysql::Writer& writer, std::size_t batch_limit) {
  Pacer& pacer = crew_.throttle.pacer();
  while (!rows.empty() && !recalled_) {
    try {
      if (crew_.throttle.lagging_replica(route_.destination)) break;
      const Rows at_hand = rows.take(batch_limit).take(2 * pacer.safe_rows());
      const Throttle::Slot slot = crew_.throttle.book(at_hand);
      const std::size_t settled = await(slot) ? carry_batch(at_hand, writer, slot) : 0;
      if (settled == 0) break;
      rows = rows.drop(settled);
    } catch (const Interrupted&) {
      overlapping_ = false;
      writer.abandon();
      if (!catch_up()) return false;
    } catch (const Error& error) {
      const bool of_destination =
          error.origin().server == route_.assignment.pipeline.to.server.name;
      if (of_destination && error.origin().timed_out) pacer.timed_out();
      catch_up();  // So that the connection, and with it the lock, can be kept.
      throw;
    }
  }
  return catch_up() && rows.empty();
}

Error Courier::at_head(const Error& error, const mysql::Writer& writer, Rows rows) {
  return error.with_detail("the row at the head has " +
                           mysql::describe_key(writer.statements().mapping(), rows, 0));
}

bool Courier::await(const Throttle::Slot& slot) {
  announce(slot.reason);
  route_.on_wait();
  while (Clock::now() < slot.start && !crew_.stop.stop_requested()) {
    if (!catch_up() || crew_.duty.recalled(route_.link)) return false;
    sleep_for(std::min<Duration>(slot.start - Clock::now(), 100ms), crew_.stop);
    route_.on_wait();
  }
  route_.check_hosts();
  return !crew_.stop.stop_requested();
}

std::size_t Courier::carry_batch(Rows rest, mysql::Writer& writer, const Throttle::Slot& slot) {
  // With no transactions a write cannot be taken back, so all that could forbid it comes first.
  if ((!overlapping_ || !writer.transactional()) && !catch_up()) return 0;
  if (!writer.transactional()) route_.link.lock.confirm();
  // A large batch is prepared while the server writes it, on the guess that it will take every row.
  constexpr std::size_t kWorthAThread = 128 * kKiB;
  auto guess = rest.take(slot.rows).bytes() < kWorthAThread
                   ? std::future<std::optional<mysql::Checkpoint>>()
                   : std::async([&] { return prepare(rest.take(slot.rows), {}); });
  const auto attempt = write(rest, writer, slot.rows);
  if (!attempt) return 0;
  const Rows batch = rest.take(attempt->rows);
  const bool guessed = guess.valid() && attempt->rows == slot.rows && attempt->refusals.empty();
  if (guess.valid()) guess.wait();
  const auto checkpoint = guessed ? guess.get() : prepare(batch, *attempt);
  if (!catch_up()) {
    writer.abandon();
    return 0;
  }
  crew_.letters.prepare(route_, batch, *attempt);

  crew_.throttle.observe(slot, *attempt, route_.commit(writer, checkpoint));
  crew_.letters.settle(route_, writer, batch, *attempt, origin_);
  if (!crew_.duty.accepts_dead()) crew_.precedents.history.record(*attempt);
  settle(batch, *attempt);
  settled_any_ = true;
  return batch.size();
}

std::optional<mysql::Attempt> Courier::write(Rows rest, mysql::Writer& writer, std::size_t count) {
  Trial trial(writer, crew_.precedents, rest, [this](const Error& error) {
    crew_.reporter.retried(error);
    route_.on_wait();
  });
  if (crew_.duty.accepts_dead()) trial.accept_floods();
  try {
    auto outcome = trial.run(count);
    if (auto* attempt = std::get_if<mysql::Attempt>(&outcome)) return std::move(*attempt);
    if (settled_any_)
      return std::nullopt;  // A fresh window may reach a witness that this one lacks.
    crew_.throttle.pacer().allow_more();
    throw with_cure(std::get<Error>(outcome), writer);
  } catch (const Error& error) {
    throw at_head(error, writer, rest);
  }
}

Error Courier::with_cure(const Error& hold, const mysql::Writer& writer) const {
  if (!mysql::is_reused_number(hold)) return hold;
  const config::Table& queue = route_.assignment.queue.table;
  // A view has no counter of its own, and other queues may own the numbers above.
  const std::string cure =
      route_.queue->is_view() || route_.assignment.pipeline.from.size() > 1
          ? "raise the counter of the queue's table, and give the rows that wait numbers that no "
            "row has had"
          : fmt::format(
                "to raise the counter and renumber the rows that wait, run this on server {}: {}",
                queue.server.name,
                mysql::renumbering_sql(writer, queue.name, route_.queue->columns()));
  return {hold.kind(),
          fmt::format("over {} rows were refused: {}; {}", RefusalHistory::kTolerated,
                      hold.origin().message, cure),
          hold.origin()};
}

}  // namespace weeklyd::deliver
