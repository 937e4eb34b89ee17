#include "drain/reporter.h"

#include "base/log.h"
#include "base/units.h"

namespace weeklyd::drain {
namespace {

std::uint64_t& errors_like(const db::Error& error, QueueStatus& status) {
  return status.totals.errors.at(static_cast<std::size_t>(error.kind()));
}

/// One lost server fails in many ways: a reset, a refusal, a time-out. So does a read-only one.
std::string cause_of(const db::Error& error) {
  if (error.kind() == db::ErrorClass::ReadOnly) return error.origin().server + " is read-only";
  const bool lost =
      error.kind() == db::ErrorClass::Connection && error.code() != db::code::kTlsFailed;
  return lost ? error.origin().server : error.what();
}

}  // namespace

Reporter::Reporter(Guarded<QueueStatus>& status)
    : status_(status), label_(fmt::format("{} {}", status.get().pipeline, status.get().queue)) {}

void Reporter::enter(State state, std::string reason) {
  state_ = state;
  status_.with([&](QueueStatus& status) {
    status.state = state;
    status.reason = std::move(reason);
  });
}

void Reporter::working(State state) {
  if (!logged_causes_.empty()) {
    log::info("{}: delivering again after {}", label_, format_duration(Clock::now() - held_since_));
    logged_causes_.clear();
  } else if (state_ == State::Standby) {
    log::info("{}: took over", label_);
  }
  enter(state);
}

void Reporter::standing_by() {
  if (state_ == State::Standby) return;
  logged_causes_.clear();
  enter(State::Standby, "another weeklyd holds this queue");
  log::info("{}: standing by, as another weeklyd holds this queue", label_);
}

void Reporter::idle() { working(State::Idle); }

void Reporter::trying() {
  if (logged_causes_.empty()) working(State::Draining);
}

void Reporter::committed(const weekly::Attempt& attempt, const Latencies& latencies) {
  status_.with([&](QueueStatus& status) {
    status.totals.written += attempt.rows - attempt.refusals.size();
    status.totals.dead += attempt.refusals.size();
    status.totals.latencies.add(latencies);
    for (const weekly::Refusal& refusal : attempt.refusals) ++errors_like(refusal.error, status);
  });
  if (!attempt.refusals.empty()) {
    log::warn("{}: {} went to the dead letters: {}", label_,
              count_of(attempt.refusals.size(), "row"), attempt.refusals.front().error.what());
  }
}

void Reporter::removed(std::size_t rows) {
  status_.with([&](QueueStatus& status) { status.totals.removed += rows; });
  if (rows > 0) working(State::Draining);
}

void Reporter::retried(const db::Error& error) {
  status_.with([&](QueueStatus& status) { ++errors_like(error, status); });
}

void Reporter::holding(const db::Error& error) {
  retried(error);
  if (logged_causes_.empty()) held_since_ = Clock::now();
  // A cause whose text differs at every try must not fill the log or the memory.
  constexpr std::size_t kMostCauses = 20;
  if (logged_causes_.size() < kMostCauses && logged_causes_.insert(cause_of(error)).second) {
    log::error("{}: holding rows in the queue: {}", label_, error.what());
  }
  enter(State::Holding, error.what());
}

}  // namespace weeklyd::drain
