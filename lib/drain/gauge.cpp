#include "drain/gauge.h"

namespace weeklyd::drain {

Gauge::Gauge(db::Connection& connection, const config::Pipeline& pipeline,
             const config::Queue& queue)
    : queue_(queue::open(connection, queue)),
      dead_letters_(connection, pipeline.name, queue.table.name),
      enqueue_column_(queue::find_enqueue_column(queue_->columns(), pipeline.columns)) {
  if (enqueue_column_ && queue_->columns()[*enqueue_column_].type.family == db::Family::DateTime) {
    queue_->read_as_instants({&*enqueue_column_, 1});  // Right across a change to summer time.
  }
}

Backlog Gauge::read(FirstSeen& first_seen, const Removed& removed) {
  Backlog backlog;
  const std::uint64_t removed_before = removed();
  backlog.rows = queue_->depth();
  backlog.read_at = Clock::now();
  const auto head = queue_->head(enqueue_column_);
  // A row that was counted and is no longer there has just been delivered, or another consumer
  // owns it; a row that was not counted has just come.
  if (head && backlog.rows == 0) backlog.rows = 1;
  if (backlog.rows) {
    backlog.bytes = *backlog.rows * (head ? head->mean_row_bytes : 0);
    backlog.lag_seconds = to_seconds(first_seen.age(
        {backlog.read_at, *backlog.rows, removed_before, removed(), head ? head->identity : ""}));
  }
  if (head && head->age) backlog.lag_seconds = head->age;
  try {
    backlog.dead_letters = dead_letters_.count();
  } catch (const db::Error& error) {
    if (error.kind() != db::ErrorClass::NeedsPerson) throw;
  }
  return backlog;
}

}  // namespace weeklyd::drain
