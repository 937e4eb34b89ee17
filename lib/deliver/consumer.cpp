#include "deliver/consumer.h"

#include "core/env.h"
#include "deliver/journal/journal_source.h"

namespace weeklyd::deliver {
namespace {

constexpr auto kRest = 100ms;
constexpr int kMostFreshStarts = 8;

bool is_outage(const Error& error) {
  return error.kind() == ErrorClass::Connection || error.kind() == ErrorClass::ReadOnly;
}

}  // namespace

Consumer::Consumer(Env& env, Hosts& hosts, const config::Pipeline& pipeline,
                   const config::Queue& queue, QueueHandle& handle, const Options& options)
    : env_(env),
      pipeline_(pipeline),
      queue_(queue),
      handle_(handle),
      only_replay_(options.only_replay),
      reporter_(env, handle.status, options.stop),
      connections_(env, hosts, options.stop, options.beat),
      replay_(env, handle),
      lock_policy_(env, connections_, replay_, only_replay_),
      throttle_(env, hosts, pipeline, *handle.rate_cap),
      journal_(pipeline.journal
                   ? std::make_unique<Journal>(env, pipeline, connections_, reporter_.log())
                   : nullptr),
      letters_(env, connections_),
      loop_(env, connections_, throttle_, journal_.get(), &letters_,
            {.must_end = [this] { return lock_policy_.has_news(); },
             .accepts_floods = [this] { return replay_.accepts_dead(); },
             .retried = [this](const Error& error) { reporter_.retried(error); }}),
      queue_source_(env, pipeline, queue, connections_, journal_.get(), reporter_),
      automatic_retry_(env, connections_, throttle_, letters_, loop_) {
  for (const config::DestinationTable& table : pipeline.to.tables) {
    if (table.retention && !only_replay_) purgers_.emplace_back(env, pipeline, table, reporter_);
  }
}

void Consumer::run() {
  Backoff backoff(20ms, 500ms, env_.random());
  int fresh_starts = 0;  // Since a round last went through.
  for (Duration rest{}; !connections_.stopping();) {
    try {
      connections_.sleep(std::exchange(rest, {}));
      round();
      backoff.reset();
      fresh_starts = 0;
      continue;
    } catch (const Stopped&) {
      break;
    } catch (const Outdated& change) {
      if (++fresh_starts > kMostFreshStarts)
        reporter_.holding({ErrorClass::Unclear, change.what()});
      drop_both();
    } catch (const Error& error) {
      reporter_.holding(error);
      let_go(error);
      // A person will not be quicker for it, and each try opens both tables anew.
      if (!is_outage(error) && reporter_.held_for() > 1min) rest = 1500ms;
    } catch (const std::exception& error) {
      // An answer that we did not foresee must not stop the other queues.
      reporter_.holding(
          Error(ErrorClass::Unclear, error.what())
              .with_advice(
                  "restart weeklyd, which loses no row, and report this as a fault in it"));
      drop_both();
    }
    rest += backoff.next();
  }
  drop_both();
}

void Consumer::round() {
  connections_.on_wait();
  if (connections_.stopping() || !take_queue()) return;
  if (!tables_) open_tables();
  connections_.check_hosts();
  if (const auto reason = journal_ ? journal_->open() : std::nullopt) {
    reporter_.waiting(*reason);
    connections_.sleep(kRest);
    return;
  }
  if (old_journal_left_)
    old_journal_left_ = Entries::discard(connections_.queue_server().journal());
  replay_.follow(*tables_, journal_.get());
  letters_.open(*tables_);
  if (journal_ && journal_->entries().state().hole) letters_.pass_hole(*tables_);

  if (const auto lag = throttle_.lagging_replica(connections_.destination().session())) {
    reporter_.throttled(*lag);
    connections_.sleep(kRest);
  } else if (journal_ && journal_->owes_entries()) {
    handle_.last_rewind->set(env_.now());
    deliver_owed_entries(loop_, *journal_, letters_, *tables_, reporter_, throttle_.window_rows());
    rows_expected_ = true;
  } else if (retry_letters()) {
    deliver_window(ready_to_wait());
  }
}

bool Consumer::take_queue() {
  if (connections_.queue_has_moved()) drop_both();
  connections_.connect_to_queue();
  const auto absence = lock_policy_.apply();
  if (!absence) return true;
  drop_destination();
  reporter_.absent(absence->state, absence->reason);
  connections_.sleep(kRest);
  return false;
}

void Consumer::open_tables() {
  queue_source_.open(tables_.emplace(connections_, pipeline_, queue_));
  old_journal_left_ = !journal_;
  reporter_.writing_to(
      pipeline_.to.server.addresses.at(connections_.destination_host().index).label());
  throttle_.pacer().start_over();
  // If it was the wait that failed, only a wait ends the hold.
  rows_expected_ = !queue_source_.wait_failed();
}

bool Consumer::retry_letters() {
  if (queue_source_.has_undeleted()) return true;
  try {
    const std::size_t arrived = automatic_retry_.step(*tables_, handle_.last_rewind->get());
    loop_.forgive(arrived);
    if (arrived > 0) reporter_.arrived(arrived);
    return true;
  } catch (const Error& error) {
    // No row is held for it. If the destination is really gone, the next round finds that.
    if (!is_outage(error) || error.origin().server != pipeline_.to.server.name) throw;
    reporter_.retried(error);
    let_go(error);
    return false;
  }
}

bool Consumer::ready_to_wait() {
  if (replay_.active()) return false;
  std::optional<TimePoint> busy;
  for (Purger& purger : purgers_) {
    purger.step(connections_.destination());
    if (const auto due = purger.busy_until()) busy = std::min(*due, busy.value_or(*due));
  }
  if (rows_expected_) return false;
  // A wait takes a second and cannot be cut short: too long for a command that is about to end, or
  // between two steps of a purge.
  if (!only_replay_ && !busy) return true;
  connections_.sleep(busy ? std::min<Duration>(*busy - env_.now(), 20ms) : kRest);
  return false;
}

void Consumer::deliver_window(bool wait) {
  const std::size_t allowance = replay_.allowance();
  if (allowance == 0) return;
  // The row that vouches for an accepted flood may be far behind it.
  if (!replay_.accepts_dead()) queue_source_.limit_window(throttle_.window_rows());
  const auto outcome = queue_source_.deliver_window(loop_, wait, allowance);
  rows_expected_ = outcome == QueueSource::Outcome::MoreWaiting;
  if (outcome != QueueSource::Outcome::Empty) return;

  // A replay must not end on a destination that has lost rows.
  tables_->writer().verify();
  if (journal_) journal_->check_when_idle(tables_->queue());
  reporter_.idle();
  replay_.found_empty();
}

void Consumer::let_go(const Error& error) {
  if (error.origin().server == pipeline_.to.server.name) {
    if (journal_ && (is_outage(error) || error.kind() == ErrorClass::NeedsPerson))
      journal_->note_outage();
    if (error.kind() == ErrorClass::Connection) connections_.abandon_destination();
  }
  connections_.queue_server_failed() ? drop_both() : drop_destination();
  // It will be read at every try.
  if (!replay_.accepts_dead())
    queue_source_.limit_window(2 * RefusalHistory::reach(pipeline_.to.routes()));
}

void Consumer::drop_destination() {
  tables_.reset();
  if (journal_) journal_->close();
  connections_.drop_destination();
  reporter_.writing_to("");
}

void Consumer::drop_both() {
  drop_destination();
  connections_.drop_queue_server();
}

}  // namespace weeklyd::deliver
