#include "deliver/refusals/batch_writer.h"

#include <algorithm>

#include "core/env.h"

namespace weeklyd::deliver {
namespace {

bool is_flood(const Obstacle& obstacle) { return obstacle.why.kind() == ErrorClass::NeedsPerson; }

/// How many rows it takes to reach one that was accepted.
std::size_t through_first_accepted(const Attempt& attempt) {
  std::size_t row = 0;
  while (row < attempt.refusals.size() && attempt.refusals[row].row == row) ++row;
  return row + 1;
}

}  // namespace

std::expected<Attempt, Error> BatchWriter::write(Writer& writer, Rows rows, std::size_t count,
                                                 bool accept_floods) {
  if (accept_floods || definition_ != writer.plan().definition) {
    definition_ = writer.plan().definition;
    history_ = {};
    hold_.reset();
  }
  writer_ = &writer;
  rows_ = rows;
  floods_accepted_ = accept_floods;
  began_ = env_.now();
  refused_alone_.clear();
  if (hold_ && env_.now() < review_at_ && refused_alone(0)) return std::unexpected(*hold_);
  hold_.reset();
  return settle(count);
}

std::expected<Attempt, Error> BatchWriter::settle(std::size_t count) {
  const std::size_t reach = floods_accepted_ ? rows_.size() : rows_within_reach().size();
  const std::size_t wanted = count;
  std::size_t widest = count;
  bool looked_ahead = count >= reach || floods_accepted_;
  std::size_t untrimmed = 0;  // The count before a surplus was cut off, if one has been.
  bool trimmed = false;
  for (;;) {
    Attempt attempt = write(rows_.take(count));
    const auto obstacle = obstacle_in(attempt);
    const std::vector<std::size_t> untried = untried_alone(attempt);
    const bool suspect = !looked_ahead && mostly_refused(attempt);
    const std::size_t enough = std::max(wanted, through_first_accepted(attempt));
    const bool surplus = attempt.rows > enough && !trimmed;
    if (!obstacle && untried.empty() && !suspect && !surplus) return attempt;
    connections_.destination().roll_back();

    if (obstacle && untrimmed > 0) {
      count = std::exchange(untrimmed, 0);  // The row that vouches was in the surplus.
    } else if (obstacle && obstacle->row > 0) {
      count = obstacle->row;
    } else if (obstacle) {
      if (is_flood(*obstacle) || widest >= reach) return std::unexpected(hold_for(*obstacle));
      count = widest *= 2;  // The row that vouches for it may be just beyond the batch.
    } else if (surplus) {
      untrimmed = std::exchange(count, enough);  // More would break the rate cap.
      trimmed = true;
    } else if (!untried.empty()) {
      // The fault may have passed since, or have been the size of the transaction.
      const auto blameless =
          std::ranges::find_if(untried, [this](std::size_t row) { return !refused_alone(row); });
      if (blameless != untried.end()) count = std::max<std::size_t>(*blameless, 1);
    } else {
      looked_ahead = true;
      const auto flood = flood_ahead();
      if (flood && flood->row == 0) return std::unexpected(hold_for(*flood));
      if (flood) count = std::min(count, flood->row);
    }
  }
}

Attempt BatchWriter::write(Rows rows) {
  const TimePoint deadline = env_.now() + 2s;
  for (Backoff backoff(10ms, 100ms, env_.random());; env_.sleep(backoff.next(), {})) {
    try {
      Attempt attempt =
          writer_->write(rows, floods_accepted_ ? rows.size() : RefusalHistory::kTolerated + 1);
      for (auto& [row, error, table] : attempt.refusals) {
        if (floods_accepted_ && error.code() == code::kNoPartition) {
          error = error.as(ErrorClass::Row);
        }
      }
      return attempt;
    } catch (const Error& error) {
      if (error.kind() != ErrorClass::Contention || env_.now() > deadline) throw;
      connections_.destination().roll_back();
      on_retry_(error);
      connections_.on_wait();
    }
  }
}

std::optional<Obstacle> BatchWriter::obstacle_in(const Attempt& attempt) const {
  return judge(attempt, floods_accepted_ ? nullptr : &history_,
               [&](std::size_t accepted, const Refusal& refusal) {
                 const std::size_t table = refusal.table.value();
                 const Rows row = attempt.routing->in(table, accepted);
                 return !row.empty() && !writer_->deletes(table, row) &&
                        !writer_->same_key(table, row, attempt.routing->in(table, refusal.row));
               });
}

std::vector<std::size_t> BatchWriter::untried_alone(const Attempt& attempt) const {
  std::vector<std::size_t> rows;
  for (const auto& [row, error, table] : attempt.refusals) {
    if (error.kind() == ErrorClass::Unclear && !refused_alone_.contains(row)) rows.push_back(row);
  }
  return rows;
}

bool BatchWriter::refused_alone(std::size_t row) {
  const bool refused = !write(rows_.only(row)).refusals.empty();
  connections_.destination().roll_back();
  if (refused) refused_alone_.insert(row);
  return refused;
}

std::optional<Obstacle> BatchWriter::flood_ahead() {
  auto obstacle = obstacle_in(write(rows_within_reach()));
  connections_.destination().roll_back();
  return obstacle && is_flood(*obstacle) ? obstacle : std::nullopt;
}

Error BatchWriter::hold_for(const Obstacle& obstacle) {
  // To find a flood, or to look for a row that vouches, can take thousands of statements. In
  // between, one row is probe enough.
  const TimePoint now = env_.now();
  hold_ = obstacle.why;
  review_at_ = now + (is_flood(obstacle) ? 10s : std::min<Duration>(20 * (now - began_), 1min));
  return obstacle.why;
}

}  // namespace weeklyd::deliver
