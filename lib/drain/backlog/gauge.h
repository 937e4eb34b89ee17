#pragma once

#include "drain/backlog/first_seen.h"
#include "drain/status.h"
#include "queue/queue.h"
#include "store/dead_letters.h"
#include "store/journal.h"

namespace weeklyd::drain {

/// Reads a queue's depth, lag and dead letters. It takes no lock and owns no row, so it works
/// beside a consumer that is busy, held or standing by. Borrows its arguments.
class Gauge {
 public:
  /// The rows that our consumer has removed so far.
  using Removed = std::function<std::uint64_t()>;

  Gauge(db::Connection& connection, const config::Pipeline& pipeline, const config::Queue& queue);

  /// Throws db::Outdated if the table has changed; make a new Gauge then.
  Backlog read(FirstSeen& first_seen, const Removed& removed);

  /// Whether the queue's rows say when they came.
  [[nodiscard]] bool knows_age() const { return enqueue_column_.has_value(); }

 private:
  std::optional<JournalFigures> read_journal();

  std::unique_ptr<queue::Queue> queue_;
  store::DeadLetters dead_letters_;
  std::optional<std::size_t> enqueue_column_;
  bool journalled_;
  store::Journal journal_;
  store::JournalStateRow journal_state_;
};

}  // namespace weeklyd::drain
