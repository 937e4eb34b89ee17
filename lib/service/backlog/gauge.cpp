#include "service/backlog/gauge.h"

#include <thread>

#include "deliver/journal/limits.h"

namespace weeklyd::service {

Gauge::Gauge(mysql::Connection& connection, const config::Pipeline& pipeline,
             const config::Queue& queue)
    : connection_(connection),
      queue_(mysql::open(connection, queue, pipeline)),
      dead_letters_(connection, pipeline.name, queue.table.name),
      enqueue_column_(queue_->shape().enqueued_at),
      journal_limits_(pipeline.journal),
      journal_(mysql::open_journal(connection, queue.table.name)),
      disk_(connection) {
  if (enqueue_column_ && queue_->columns()[*enqueue_column_].type.family == Family::DateTime) {
    queue_->read_as_instants({&*enqueue_column_, 1});  // Right across a change to summer time.
  }
}

deliver::Backlog Gauge::read(FirstSeen& first_seen, const Removed& removed, Duration budget) {
  deliver::Backlog backlog;
  std::uint64_t removed_before = 0;
  std::optional<mysql::Head> head;
  // Rows come and go between the two questions, and Q4M shows no row at all while a DELETE is
  // removing the oldest. So ask until the answers agree.
  for (const TimePoint deadline = Clock::now() + budget;; std::this_thread::sleep_for(3ms)) {
    removed_before = removed();
    backlog.rows = queue_->depth(budget);
    // Q4M's count can go wrong.
    head = backlog.rows == 0 && !queue_->is_q4m() ? std::nullopt : queue_->head(enqueue_column_);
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
  counting_ = !backlog.rows;
  read_aside(letters_due_, [&] {
    backlog.dead_letters = dead_letters_.count(budget / 2);
    counting_ = counting_ || !backlog.dead_letters;
  });
  if (journal_limits_)
    read_aside(journal_due_, [&] { backlog.journal = read_journal(*journal_limits_); });
  return backlog;
}

void Gauge::read_aside(TimePoint& due, const std::function<void()>& read) {
  try {
    if (Clock::now() >= due) read();
  } catch (const Error& error) {
    connection_.recover_from(error);
    if (error.kind() == ErrorClass::Contention) due = Clock::now() + 5s;
  }
}

deliver::JournalFigures Gauge::read_journal(const config::Journal& limits) {
  const auto space = disk_.space();
  deliver::JournalFigures figures{
      .short_of_room = space && deliver::room_on(*space, limits, 0) != deliver::Room::Plenty,
      .sees_disk = space.has_value()};
  const auto state = journal_->read_state();
  if (!state) return figures;
  const deliver::Entry head = journal_->newest().value_or(state->trimmed);
  const deliver::Entry rewound =
      state->cursor ? journal_->find(*state->cursor).value_or(state->trimmed) : head;
  figures.bytes = head.total_bytes - state->trimmed.total_bytes;
  figures.rows_owed = head.total_rows - rewound.total_rows;
  figures.gap = state->gap;
  figures.short_of_room = figures.short_of_room || state->hole;
  if (state->gap &&
      journal_->read_head().value_or(deliver::JournalHead()).skipped_to == state->gap->to) {
    for (const deliver::Entry& oldest : journal_->after(state->trimmed.seq, 1))
      figures.replay_since = oldest.written_at;
  }
  return figures;
}

}  // namespace weeklyd::service
