#include "deliver/consumer.h"

#include "core/backoff.h"
#include "deliver/queue_courier.h"
#include "deliver/rewind_courier.h"
#include "mysql/client/stopped.h"

namespace weeklyd::deliver {
namespace {

constexpr auto kTimeToFinish = 2s;
constexpr auto kRest = 100ms;
constexpr int kMostFreshStarts = 8;

bool is_outage(const Error& error) {
  return error.kind() == ErrorClass::Connection || error.kind() == ErrorClass::ReadOnly;
}

}  // namespace

Consumer::Consumer(const Assignment& assignment, Heartbeat& heartbeat, std::stop_token stop)
    : assignment_(assignment),
      heartbeat_(heartbeat),
      window_size_(assignment.pipeline.from.size()),
      crew_(assignment, std::move(stop)) {}

void Consumer::run() {
  Backoff backoff(20ms, 500ms);
  int fresh_starts = 0;  // Since a round last went through.
  while (!crew_.stop.stop_requested()) {
    try {
      round();
      backoff.reset();
      fresh_starts = 0;
      continue;
    } catch (const Stopped&) {
      break;
    } catch (const Outdated& change) {
      if (++fresh_starts > kMostFreshStarts)
        crew_.reporter.holding({ErrorClass::Unclear, change.what()});
      let_go();
    } catch (const Error& error) {
      hold(error);
      // A person will not be quicker for it, and each try opens both tables anew.
      if (!is_outage(error) && crew_.reporter.held_for() > 1min) rest(1500ms);
    } catch (const std::exception& error) {
      // An answer that we did not foresee must not stop the other queues.
      crew_.reporter.holding(Error(ErrorClass::Unclear, error.what()));
      let_go();
    }
    rest(backoff.next());
  }
  let_go();
}

void Consumer::hold(const Error& error) {
  crew_.reporter.holding(error);
  if (error.origin().server == assignment_.pipeline.to.server.name) {
    RouteMemory& memory = crew_.route_memory;
    // Any of these may end in a restore.
    memory.ledger.had_outage |= is_outage(error) || error.kind() == ErrorClass::NeedsPerson;
    memory.session_abandoned |= route_ && error.kind() == ErrorClass::Connection;
  }
  drop_route();
  if (link_ && link_->connection.failed()) let_go();
  // It will be read at every try.
  if (!crew_.duty.accepts_dead()) window_size_.limit(2 * RefusalHistory::kSpan);
}

void Consumer::rest(Duration length) {
  for (const TimePoint end = Clock::now() + length;
       Clock::now() < end &&
       sleep_for(std::min<Duration>(end - Clock::now(), 500ms), crew_.stop);) {
    if (link_) link_->connection.keep_alive();
  }
}

void Consumer::round() {
  on_wait();
  if (!on_duty()) return;
  if (!route_) {
    route_ = std::make_unique<Route>(assignment_, *link_, on_wait_, crew_.route_memory);
    crew_.reporter.writing_to(route_->destination.address().label());
    crew_.throttle.pacer().start_over();
    rows_expected_ = !awaiting_;  // If it was the wait that failed, only a wait ends the hold.
  }
  route_->check_hosts();
  std::optional<Ledger>& ledger = route_->ledger;
  if (const auto reason = ledger ? ledger->open() : std::nullopt) {
    crew_.reporter.waiting(*reason);
    sleep_for(kRest, crew_.stop);
    return;
  }
  if (route_->old_journal_left)
    route_->old_journal_left = Archive::discard(link_->connection, assignment_.queue.table.name);
  crew_.duty.follow_replay(*route_);
  crew_.letters.open(*route_);
  if (const auto lag = crew_.throttle.lagging_replica(route_->destination)) {
    crew_.reporter.throttled(*lag);
    sleep_for(kRest, crew_.stop);
  } else if (ledger && ledger->rewinding()) {
    RewindCourier(*route_, crew_, *ledger).deliver();
    rows_expected_ = true;
  } else {
    retry_letters();
    deliver_window(prepare_to_read());
  }
}

void Consumer::retry_letters() {
  if (crew_.undeleted.rows() > 0) return;
  const std::size_t arrived = crew_.letters.retry_due(*route_, crew_.throttle);
  if (arrived == 0) return;
  crew_.precedents.history.forgive(arrived);
  crew_.reporter.arrived(arrived);
}

bool Consumer::prepare_to_read() {
  if (crew_.duty.replaying()) return false;
  if (!assignment_.only_replay) purger_.step(*route_, crew_.reporter);
  if (rows_expected_) return false;
  // A wait takes a second and cannot be cut short: too long for a command that is about to end, or
  // between two steps of a purge.
  if (assignment_.only_replay) {
    sleep_for(kRest, crew_.stop);
  } else if (const auto busy = purger_.busy_until()) {
    sleep_for(std::min<Duration>(*busy - Clock::now(), 20ms), crew_.stop);
  } else {
    return true;
  }
  return false;
}

bool Consumer::on_duty() {
  if (link_ && link_->host != assignment_.queue_server.writable_host(on_wait_)) let_go();
  if (!link_) link_ = std::make_unique<QueueLink>(assignment_, on_wait_);
  const auto leave = crew_.duty.attend(*link_, on_wait_);
  if (!leave) return true;
  drop_route();
  crew_.reporter.off_duty(leave->state, leave->reason);
  sleep_for(kRest, crew_.stop);
  return false;
}

void Consumer::deliver_window(bool patient) {
  if (crew_.duty.allowance() == 0) return;
  // The row that vouches for an accepted flood may be far behind it.
  if (!crew_.duty.accepts_dead()) window_size_.limit(crew_.throttle.window_rows());
  window_size_.require(crew_.undeleted.rows());
  // The queue's server is the slower one, and would have nothing to do during the first write.
  const auto start_writing = [this](Rows first) {
    const Rows at_hand = first.take(crew_.duty.allowance()).take(route_->queue->removal_limit());
    if (const auto rows = crew_.throttle.unhindered(at_hand); rows && crew_.undeleted.rows() == 0)
      route_->writer.start_early(at_hand.take(*rows));
  };
  awaiting_ = patient;
  const mysql::Window window = patient
                                   ? route_->queue->await(window_size_, start_writing, crew_.stop)
                                   : route_->queue->read(window_size_, start_writing);
  awaiting_ = false;
  if (window.rows.size() == 0) {
    route_->tend();  // A replay must not end on a destination that has lost rows.
    crew_.reporter.idle();
    crew_.duty.found_empty();
  }
  rows_expected_ = !QueueCourier(*route_, crew_, window).deliver() || window.more;
  route_->writer.cancel_early();
}

/// Runs whenever this thread waits for a server, so that one slow server does not make the other,
/// or the watchdog, take us for dead.
void Consumer::on_wait() {
  heartbeat_.beat();
  if (crew_.stop.stop_requested()) {
    if (!give_up_at_) give_up_at_ = Clock::now() + kTimeToFinish;
    if (Clock::now() > *give_up_at_) throw Stopped();
  }
  if (link_) link_->connection.keep_alive();
  if (route_) route_->keep_alive();
}

void Consumer::drop_route() {
  route_.reset();
  crew_.reporter.writing_to("");
}

void Consumer::let_go() {
  drop_route();
  link_.reset();
}

}  // namespace weeklyd::deliver
