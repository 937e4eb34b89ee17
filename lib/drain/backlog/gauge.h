#pragma once

#include "db/data_disk.h"
#include "drain/backlog/first_seen.h"
#include "drain/status.h"
#include "queue/queue.h"
#include "store/dead_letters.h"
#include "store/journal.h"

namespace weeklyd::drain {

/// Reads a queue's depth, lag and dead letters. It takes no lock and owns no row, so it works
/// beside a consumer that is busy, held or standing by. Borrows `connection`.
class Gauge {
 public:
  /// The rows that our consumer has removed so far.
  using Removed = std::function<std::uint64_t()>;

  Gauge(db::Connection& connection, const config::Pipeline& pipeline, const config::Queue& queue);

  /// Takes about `budget` at most: a count that needs longer is empty until a later call has
  /// finished it. Throws db::Outdated if the table has changed; make a new Gauge then.
  Backlog read(FirstSeen& first_seen, const Removed& removed, Duration budget);

  /// Whether the last read() left a count unfinished.
  [[nodiscard]] bool counting() const { return counting_; }
  /// Whether the queue's rows say when they came.
  [[nodiscard]] bool knows_age() const { return enqueue_column_.has_value(); }

 private:
  /// Runs `read` if it is `due`. If its table is locked or refused, that costs no other figure.
  void read_aside(TimePoint& due, const std::function<void()>& read);
  JournalFigures read_journal(const config::Journal& limits);

  db::Connection& connection_;
  std::unique_ptr<queue::Queue> queue_;
  store::DeadLetters dead_letters_;
  std::optional<std::size_t> enqueue_column_;
  std::optional<config::Journal> journal_limits_;
  store::Journal journal_;
  store::JournalStateRow journal_state_;
  store::JournalHeadRow journal_head_;
  db::DataDisk disk_;
  TimePoint letters_due_;
  TimePoint journal_due_;
  bool counting_ = false;
};

}  // namespace weeklyd::drain
