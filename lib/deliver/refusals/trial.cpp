#include "deliver/refusals/trial.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "core/backoff.h"

namespace weeklyd::deliver {
namespace {

bool is_flood(const Obstacle& obstacle) { return obstacle.why.kind() == ErrorClass::NeedsPerson; }

/// How many rows it takes to reach one that was accepted.
std::size_t through_first_accepted(const mysql::Attempt& attempt) {
  std::size_t row = 0;
  while (row < attempt.refusals.size() && attempt.refusals[row].row == row) ++row;
  return row + 1;
}

}  // namespace

Trial::Trial(mysql::Writer& writer, Precedents& precedents, Rows rows, OnRetry on_retry)
    : writer_(writer), precedents_(precedents), rows_(rows), on_retry_(std::move(on_retry)) {
  if (precedents_.definition != writer_.definition())
    precedents_ = {.definition = writer_.definition()};
}

void Trial::accept_floods() {
  floods_accepted_ = true;
  precedents_ = {.definition = writer_.definition()};
}

std::variant<mysql::Attempt, Error> Trial::run(std::size_t count) {
  if (precedents_.hold && Clock::now() < precedents_.review_at && refused_alone(0))
    return *precedents_.hold;
  precedents_.hold.reset();

  const std::size_t reach =
      floods_accepted_ ? rows_.size() : std::min(rows_.size(), RefusalHistory::kSpan);
  const std::size_t wanted = count;
  std::size_t widest = count;
  bool looked_ahead = count >= reach || floods_accepted_;
  bool trimmed = false;
  for (;;) {
    mysql::Attempt attempt = write(rows_.take(count));
    const auto obstacle = obstacle_in(attempt);
    const std::vector<std::size_t> untried = untried_alone(attempt);
    const bool suspect = !looked_ahead && attempt.refusals.size() * 2 > attempt.rows;
    const std::size_t enough = std::max(wanted, through_first_accepted(attempt));
    const bool surplus = attempt.rows > enough && !trimmed;
    if (!obstacle && untried.empty() && !suspect && !surplus) return attempt;
    writer_.roll_back();

    if (obstacle && obstacle->row > 0) {
      count = obstacle->row;
    } else if (obstacle) {
      if (is_flood(*obstacle) || widest >= reach) return hold_for(*obstacle);
      count = widest *= 2;  // Its witness may be just beyond the batch.
    } else if (surplus) {
      count = enough;  // More would break the rate cap.
      trimmed = true;
    } else if (!untried.empty()) {
      // The fault may have passed since, or have been the size of the transaction.
      const auto blameless =
          std::ranges::find_if(untried, [this](std::size_t row) { return !refused_alone(row); });
      if (blameless != untried.end()) count = std::max<std::size_t>(*blameless, 1);
    } else {
      looked_ahead = true;
      const auto flood = flood_ahead();
      if (flood && flood->row == 0) return hold_for(*flood);
      if (flood) count = std::min(count, flood->row);
    }
  }
}

mysql::Attempt Trial::write(Rows rows) {
  const TimePoint deadline = Clock::now() + 2s;
  for (Backoff backoff(10ms, 100ms);; std::this_thread::sleep_for(backoff.next())) {
    try {
      mysql::Attempt attempt =
          writer_.write(rows, floods_accepted_ ? rows.size() : RefusalHistory::kTolerated + 1);
      for (auto& [row, error] : attempt.refusals) {
        if (floods_accepted_ && error.code() == code::kNoPartition) {
          error = error.as(ErrorClass::Row);
        }
      }
      return attempt;
    } catch (const Error& error) {
      if (error.kind() != ErrorClass::Contention || Clock::now() > deadline) throw;
      writer_.roll_back();
      on_retry_(error);
    }
  }
}

std::optional<Obstacle> Trial::obstacle_in(const mysql::Attempt& attempt) const {
  const mysql::Statements& statements = writer_.statements();
  return judge(attempt, floods_accepted_ ? nullptr : &precedents_.history,
               [&](std::size_t accepted, std::size_t refused) {
                 return !statements.deletes(rows_, accepted) &&
                        !statements.same_key(rows_, accepted, refused);
               });
}

std::vector<std::size_t> Trial::untried_alone(const mysql::Attempt& attempt) const {
  std::vector<std::size_t> rows;
  for (const auto& [row, error] : attempt.refusals) {
    if (error.kind() == ErrorClass::Unclear && !refused_alone_.contains(row)) rows.push_back(row);
  }
  return rows;
}

bool Trial::refused_alone(std::size_t row) {
  const bool refused = !write(rows_.only(row)).refusals.empty();
  writer_.roll_back();
  if (refused) refused_alone_.insert(row);
  return refused;
}

std::optional<Obstacle> Trial::flood_ahead() {
  auto obstacle = obstacle_in(write(rows_.take(RefusalHistory::kSpan)));
  writer_.roll_back();
  return obstacle && is_flood(*obstacle) ? obstacle : std::nullopt;
}

Error Trial::hold_for(const Obstacle& obstacle) {
  // To find a flood, or to look for a witness, can take thousands of statements. In between, one
  // row is probe enough.
  const TimePoint now = Clock::now();
  precedents_.hold = obstacle.why;
  precedents_.review_at =
      now + (is_flood(obstacle) ? 10s : std::min<Duration>(20 * (now - began_), 1min));
  return obstacle.why;
}

}  // namespace weeklyd::deliver
