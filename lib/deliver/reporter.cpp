#include "deliver/reporter.h"

#include "core/text.h"
#include "deliver/next_step.h"

namespace weeklyd::deliver {
namespace {

std::uint64_t& errors_like(const Error& error, QueueStatus& status) {
  return status.totals.errors.at(static_cast<std::size_t>(error.kind()));
}

/// One lost server fails in many ways: a reset, a refusal, a time-out. So does a read-only one.
std::string cause_of(const Error& error) {
  if (error.kind() == ErrorClass::ReadOnly) return error.origin().server + " is read-only";
  const bool lost = error.kind() == ErrorClass::Connection && error.code() != code::kTlsFailed;
  return lost ? error.origin().server : error.what();
}

}  // namespace

Reporter::Reporter(Env& env, Guarded<QueueStatus>& status, std::stop_token stop)
    : env_(env),
      status_(status),
      stop_(std::move(stop)),
      log_(env, fmt::format("{} {}", status.get().pipeline, status.get().queue)) {}

void Reporter::enter(State state, std::string reason, std::string next, std::string row) {
  state_ = state;
  if (stop_.stop_requested()) return;
  status_.with([&](QueueStatus& status) {
    status.state = state;
    if (state != State::Holding) status.failed_tries = 0;
    status.reason = std::move(reason);
    status.next_step = std::move(next);
    status.row = std::move(row);
  });
}

void Reporter::working(State state, std::string reason) {
  if (!logged_causes_.empty()) {
    log_.info(fmt::format("delivering again after {}", format_duration(env_.now() - held_since_)));
    logged_causes_.clear();
    said_.clear();
  } else if ((state_ == State::Standby && is_news("took over")) || state_ == State::Paused) {
    log_.info(state_ == State::Standby ? "took over" : "delivering");
  }
  enter(state, std::move(reason));
}

void Reporter::absent(State state, const std::string& reason) {
  logged_causes_.clear();
  if (state != state_ && state == State::Standby && is_news(reason))
    log_.info(fmt::format("standing by, as {}", reason));
  if (state != state_ && state == State::Paused) log_.info("paused");
  enter(state, reason);
}

bool Reporter::is_news(const std::string& what) {
  std::erase_if(said_, [this](const auto& said) { return env_.now() > said.second + 1h; });
  return said_.try_emplace(what, env_.now()).second;
}

void Reporter::writing_to(std::string host) {
  if (stop_.stop_requested()) return;
  status_.with([&](QueueStatus& status) { status.destination = std::move(host); });
}

void Reporter::trying(const std::string& reason) {
  pace_ = reason;
  if (logged_causes_.empty()) working(pace_.empty() ? State::Draining : State::Throttled, pace_);
}

std::uint64_t Reporter::count_refusals(const Attempt& attempt) {
  if (attempt.refusals.empty()) return attempt.rows;
  status_.with([&](QueueStatus& status) {
    status.totals.dead += attempt.refusals.size();
    for (const Refusal& refusal : attempt.refusals) ++errors_like(refusal.error, status);
  });
  log_.warn(fmt::format(
      "{} went to the dead letters{}: {}", count_of(attempt.refusals.size(), "row"),
      attempt.refusals.size() > 1 ? "; the first" : "", attempt.refusals.front().error.what()));
  return attempt.rows - attempt.refusals.size();
}

void Reporter::committed(const Attempt& attempt, const Latencies& latencies) {
  const std::uint64_t accepted = count_refusals(attempt);
  const std::uint64_t dropped = attempt.dropped();
  status_.with([&](QueueStatus& status) {
    status.totals.written += accepted - dropped;
    status.totals.dropped += dropped;
    status.totals.latencies.add(latencies);
  });
}

void Reporter::rewinding(std::uint64_t rows_left, const std::string& pace) {
  pace_ = pace;
  status_.with([&](QueueStatus& status) { status.rows_to_rewind = rows_left; });
  if (!logged_causes_.empty()) return;
  working(State::Rewinding,
          fmt::format("{} still to be delivered again from the journal{}{}",
                      count_of(rows_left, "row"), pace.empty() ? "" : "; ", pace));
}

void Reporter::redelivered(const Attempt& attempt) {
  const std::uint64_t accepted = count_refusals(attempt);
  status_.with([&](QueueStatus& status) { status.totals.redelivered += accepted; });
}

void Reporter::rewound_to(std::uint64_t rows_left) {
  working(State::Rewinding);
  rewinding(rows_left, pace_);
}

void Reporter::removed(std::size_t rows, bool all) {
  status_.with([&](QueueStatus& status) { status.totals.removed += rows; });
  if (rows == 0 || !all) return;
  working(pace_.empty() ? State::Draining : State::Throttled, pace_);
  said_.clear();
}

void Reporter::arrived(std::size_t rows) {
  status_.with([&](QueueStatus& status) { status.totals.written += rows; });
  log_.info(fmt::format("{} had only come too early, and {} now been written",
                        count_of(rows, "dead letter"), rows == 1 ? "has" : "have"));
}

void Reporter::damaged_entry(std::uint64_t seq) {
  if (std::exchange(damaged_, seq) == seq) return;
  log_.error(fmt::format(
      "journal entry {} is damaged, or from a later weeklyd; the rewind goes on without it", seq));
}

void Reporter::retried(const Error& error) {
  status_.with([&](QueueStatus& status) { ++errors_like(error, status); });
}

void Reporter::holding(const Error& error) {
  retried(error);
  if (logged_causes_.empty()) held_since_ = env_.now();
  // A cause whose text differs at every try must not fill the log or the memory.
  constexpr std::size_t kMostCauses = 20;
  if (logged_causes_.size() < kMostCauses && logged_causes_.insert(cause_of(error)).second &&
      is_news(cause_of(error))) {
    log_.error(
        fmt::format("holding rows in the queue: {}; next: {}", error.what(), next_step(error)));
  }
  enter(State::Holding,
        error.detail().empty() ? error.what() : fmt::format("{}; {}", error.what(), error.detail()),
        next_step(error), error.row());
  if (stop_.stop_requested()) return;
  status_.with([this](QueueStatus& status) {
    status.failed_at = env_.now();
    ++status.failed_tries;
  });
}

}  // namespace weeklyd::deliver
