#pragma once

#include "deliver/status.h"
#include "mysql/client/data_disk.h"
#include "mysql/queue/queue.h"
#include "mysql/store/dead_letter_store.h"
#include "mysql/store/journal_store.h"
#include "service/backlog/estimates.h"

namespace weeklyd::service {

/// Reads a queue's depth, lag and dead letters. It takes no lock and owns no row, so it works
/// beside a consumer that is busy, held or standing by. Borrows `connection`.
class Gauge {
 public:
  /// The rows that our consumer has removed so far.
  using Removed = std::function<std::uint64_t()>;

  Gauge(mysql::Connection& connection, const config::Pipeline& pipeline,
        const config::Queue& queue);

  /// Takes about `budget` at most: a count that needs longer is empty until a later call has
  /// finished it. Throws Outdated if the table has changed; make a new Gauge then.
  deliver::Backlog read(FirstSeen& first_seen, const Removed& removed, Duration budget);

  /// Whether the last read() left a count unfinished.
  [[nodiscard]] bool counting() const { return counting_; }
  /// Whether the queue's rows say when they came.
  [[nodiscard]] bool knows_age() const { return enqueue_column_.has_value(); }

 private:
  /// Runs `read` if it is `due`. If its table is locked or refused, that costs no other figure.
  void read_aside(TimePoint& due, const std::function<void()>& read);
  deliver::JournalFigures read_journal(const config::Journal& limits);

  mysql::Connection& connection_;
  std::unique_ptr<mysql::Queue> queue_;
  mysql::DeadLetterStore dead_letters_;
  std::optional<std::size_t> enqueue_column_;
  std::optional<config::Journal> journal_limits_;
  std::unique_ptr<deliver::JournalStore> journal_;
  mysql::DataDisk disk_;
  TimePoint letters_due_;
  TimePoint journal_due_;
  bool counting_ = false;
};

}  // namespace weeklyd::service
