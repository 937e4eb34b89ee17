#include "drain/consumer.h"

#include "base/backoff.h"
#include "db/stopped.h"

namespace weeklyd::drain {
namespace {

constexpr auto kTimeToFinish = 2s;
constexpr int kMostFreshStarts = 8;

}  // namespace

Consumer::Consumer(const Assignment& assignment, Guarded<QueueStatus>& status, Heartbeat& heartbeat,
                   std::stop_token stop)
    : assignment_(assignment), heartbeat_(heartbeat), stop_(std::move(stop)), reporter_(status) {}

void Consumer::run() {
  Backoff backoff(20ms, 500ms);
  int fresh_starts = 0;  // Since a round last went through.
  while (!stop_.stop_requested()) {
    try {
      round();
      backoff.reset();
      fresh_starts = 0;
      continue;
    } catch (const db::Stopped&) {
      break;
    } catch (const db::Outdated& change) {
      if (++fresh_starts > kMostFreshStarts)
        reporter_.holding({db::ErrorClass::Unclear, change.what()});
      let_go();
    } catch (const db::Error& error) {
      reporter_.holding(error);
      route_.reset();
      if (link_ && link_->connection.failed()) let_go();
      window_size_.shrink();  // It will be read at every try.
    } catch (const std::exception& error) {
      // An answer that we did not foresee must not stop the other queues.
      reporter_.holding(db::Error(db::ErrorClass::Unclear, error.what()));
      let_go();
    }
    sleep_for(backoff.next(), stop_);
  }
  let_go();
}

void Consumer::round() {
  pulse();
  if (!take_lock()) return;
  if (!route_) {
    route_ = std::make_unique<Route>(assignment_, *link_, [this] { pulse(); });
    rows_expected_ = true;
  }
  route_->check_hosts();
  if (!rows_expected_ && !route_->queue->wait(stop_)) {
    route_->writer.verify();
    reporter_.idle();
    return;
  }
  const queue::Window window = route_->queue->read(window_size_);
  if (window.rows.size() == 0) reporter_.idle();
  rows_expected_ = !Courier(*route_, experience_, reporter_, window).deliver(stop_) || window.more;
}

bool Consumer::take_lock() {
  const db::Connection::Pulse beat = [this] { pulse(); };
  if (link_ && link_->connection.address() != assignment_.queue_server.writable_host(beat))
    let_go();
  if (!link_) link_ = std::make_unique<QueueLink>(assignment_, beat);
  // The first wait also covers our own last session, which the server may not have ended yet.
  if (link_->lock.acquire(1s)) return true;
  reporter_.standing_by();
  return false;
}

/// Runs whenever this thread waits for a server, so that one slow server does not make the other,
/// or the watchdog, take us for dead.
void Consumer::pulse() {
  heartbeat_.beat();
  if (stop_.stop_requested()) {
    if (!give_up_at_) give_up_at_ = Clock::now() + kTimeToFinish;
    if (Clock::now() > *give_up_at_) throw db::Stopped();
  }
  if (link_) link_->connection.keep_alive();
  if (route_) route_->destination.keep_alive();
}

void Consumer::let_go() {
  route_.reset();
  link_.reset();
}

}  // namespace weeklyd::drain
