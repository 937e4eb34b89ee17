#include "drain/backlog/gauge.h"

#include <thread>

namespace weeklyd::drain {

Gauge::Gauge(db::Connection& connection, const config::Pipeline& pipeline,
             const config::Queue& queue)
    : queue_(queue::open(connection, queue)),
      dead_letters_(connection, pipeline.name, queue.table.name),
      enqueue_column_(queue::find_enqueue_column(queue_->columns(), pipeline.columns)),
      journalled_(pipeline.journal.has_value()),
      journal_(connection, queue.table.name),
      journal_state_(connection, queue.table.name) {
  if (enqueue_column_ && queue_->columns()[*enqueue_column_].type.family == db::Family::DateTime) {
    queue_->read_as_instants({&*enqueue_column_, 1});  // Right across a change to summer time.
  }
}

Backlog Gauge::read(FirstSeen& first_seen, const Removed& removed) {
  Backlog backlog;
  std::uint64_t removed_before = 0;
  std::optional<queue::Head> head;
  // Rows come and go between the two questions, and Q4M shows no row at all while a DELETE is
  // removing the oldest. So ask until the answers agree.
  for (const TimePoint deadline = Clock::now() + 500ms;; std::this_thread::sleep_for(3ms)) {
    removed_before = removed();
    backlog.rows = queue_->depth();
    head = backlog.rows == 0 && queue_->sure_when_empty() ? std::nullopt
                                                          : queue_->head(enqueue_column_);
    backlog.read_at = Clock::now();
    if (!backlog.rows || (backlog.rows > 0) == head.has_value() || backlog.read_at > deadline)
      break;
  }
  if (backlog.rows && (backlog.rows > 0) == head.has_value()) {
    backlog.bytes = *backlog.rows * (head ? head->mean_row_bytes : 0);
    backlog.lag_seconds = to_seconds(first_seen.age(
        {backlog.read_at, *backlog.rows, removed_before, removed(), head ? head->identity : ""}));
  }
  if (head && head->age) backlog.lag_seconds = head->age;
  try {
    backlog.dead_letters = dead_letters_.count();
    if (journalled_) backlog.journal = read_journal();
  } catch (const db::Error& error) {
    if (error.kind() != db::ErrorClass::NeedsPerson) throw;
  }
  return backlog;
}

std::optional<JournalFigures> Gauge::read_journal() {
  const auto state = journal_state_.read();
  if (!state) return JournalFigures();
  const store::Entry head = journal_.newest().value_or(state->trimmed);
  const store::Entry rewound =
      state->cursor ? journal_.find(*state->cursor).value_or(state->trimmed) : head;
  return JournalFigures{head.total_bytes - state->trimmed.total_bytes,
                        head.total_rows - rewound.total_rows, state->gap};
}

}  // namespace weeklyd::drain
