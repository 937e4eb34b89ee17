#include "deliver/queue_source.h"

#include "core/row_format.h"

namespace weeklyd::deliver {
namespace {

/// One wording for a DELETE and for its rehearsal, so that the two are one cause of a hold.
Error as_refused_removal(const Error& error) {
  return {error.kind(), fmt::format("rows cannot be deleted from the queue: {}", error.what()),
          error.origin()};
}

}  // namespace

void QueueSource::open(Tables& tables) {
  tables_ = &tables;
  tables.queue().rehearse_wait();
  review_at_ = {};
  try {
    review_removal();
  } catch (const Error& error) {
    throw error.code() == 0 ? error : as_refused_removal(error);
  }
}

QueueSource::Outcome QueueSource::deliver_window(Loop& loop, bool wait, std::size_t most) {
  wait_ = wait;
  most_ = most;
  window_read_ = false;
  rest_ = removing_ = {};
  window_.reset();
  bool ended = false;
  try {
    ended = loop.run(*this);
  } catch (const Error& error) {
    throw error.origin().message.ends_with(kReusedNumber) ? with_cure(error) : error;
  }
  const Window window = *std::exchange(window_, std::nullopt);
  if (window.rows.size() == 0) return Outcome::Empty;
  return ended && !window.more && window.rows.size() <= most_ ? Outcome::Delivered
                                                              : Outcome::MoreWaiting;
}

Rows QueueSource::read(const Preview& preview) {
  Queue& queue = tables_->queue();
  if (window_read_) return rest_.take(queue.removal_limit());

  size_.require(delivered_.rows);
  const Preview show = [&](Rows first) {
    if (!has_undeleted()) preview(first.take(most_).take(queue.removal_limit()));
  };
  window_ = wait_ ? queue.await(size_, show, connections_.stop()) : queue.read(size_, show);
  window_read_ = true;
  if (!window_->fingerprints.starts_with(delivered_.fingerprints)) delivered_ = {};
  if (has_undeleted() && delivered_.commit != commit_mark()) note_delivered(repeated_by_rival());
  if (has_undeleted()) {
    remove_delivered();
    most_ = 0;  // The rest are read again, as after any doubt.
  }
  rest_ = Rows(window_->rows).take(most_);
  return rest_.take(queue.removal_limit());
}

Rows QueueSource::read_after(Rows batch) {
  return rest_.drop(batch.size()).take(tables_->queue().removal_limit());
}

void QueueSource::acknowledge(Rows batch, const Attempt& /*attempt*/) {
  invariant(batch.offset() == rest_.offset(), "a queue's rows are acknowledged in their order");
  rest_ = rest_.drop(batch.size());
  note_delivered(batch);
  start_removal(batch);
}

void QueueSource::note_delivered(Rows rows) {
  delivered_ = {rows.size(), std::string(window_->fingerprints_of(rows)), commit_mark(),
                rows.size()};
}

Rows QueueSource::repeated_by_rival() {
  const Rows rows(window_->rows);
  if (journal_ == nullptr || !journal_->recorded()) return rows.take(0);
  const RowBuffer last = journal_->entries().last_rows();
  const Rows first = rows.take(last.size());
  return rows.take(encode_rows(first) == encode_rows(Rows(last)) ? last.size() : 0);
}

void QueueSource::count(Rows batch, const Attempt& attempt) {
  const double since_read = to_seconds(env_.now() - window_->read_at);
  Latencies waited;
  for (std::size_t row = 0; row < batch.size() && !window_->enqueued_at.empty(); ++row) {
    const auto age = age_of(window_->enqueued_at[batch.offset() + row], window_->server_time);
    if (age && attempt.refusal_of(row) == nullptr) waited.observe(*age + since_read);
  }
  reporter_.committed(attempt, waited);
}

void QueueSource::start_removal(Rows rows) {
  invariant(removing_.empty() && rows.size() <= delivered_.rows,
            "only delivered rows are deleted, one batch at a time");
  try {
    review_removal();
    tables_->queue().start_removal(*window_, rows);
  } catch (const Error& error) {
    refused_removal(error, rows);
  }
  removing_ = rows;
}

bool QueueSource::finish_acknowledging() {
  if (removing_.empty()) return true;
  const Rows asked = std::exchange(removing_, {});
  std::size_t removed = 0;
  try {
    removed = tables_->queue().finish_removal();
  } catch (const Error& error) {
    refused_removal(error, asked);
  }
  if (removed == asked.size()) {
    delivered_.rows -= removed;
    delivered_.fingerprints.erase(0, window_->fingerprints_of(asked).size());
  } else if (removed > 0) {
    delivered_ = {};  // It is not known which rows are left.
  }
  reporter_.removed(removed, !has_undeleted());

  // Another consumer may take a row from under us now and then, but not every time.
  constexpr std::size_t kMostFruitless = 20;
  fruitless_removals_ = removed == 0 ? fruitless_removals_ + 1 : 0;
  if (fruitless_removals_ > kMostFruitless) {
    throw needs_person(
        "rows that were delivered are not found in the queue when they are to be deleted")
        .with_advice("stop any other program that consumes or updates the queue");
  }
  return removed == asked.size();
}

void QueueSource::remove_delivered() {
  for (Rows rest = Rows(window_->rows).take(delivered_.rows); !rest.empty();) {
    const Rows some = rest.take(delivered_.at_once);
    start_removal(some);
    if (!finish_acknowledging()) return;
    rest = rest.drop(some.size());
    delivered_.at_once *= 2;
  }
}

void QueueSource::review_removal() {
  const TimePoint start = env_.now();
  if (start < review_at_) return;
  tables_->queue().rehearse_removal();
  review_at_ = env_.now() + std::max<Duration>(200 * (env_.now() - start), 1s);
}

void QueueSource::refused_removal(const Error& error, Rows rows) {
  delivered_.at_once = std::max<std::size_t>(rows.size() / 2, 1);
  connections_.queue_server().session().recover_from(error);
  throw at_head(as_refused_removal(error), writer(), rows);
}

std::string QueueSource::commit_mark() const {
  std::string tenure = std::to_string(connections_.tenure());
  if (journal_ == nullptr) return tenure;
  return journal_->token() + (journal_->recorded() ? "" : tenure);
}

Error QueueSource::with_cure(const Error& hold) {
  // A view has no counter of its own, and other queues may own the numbers above.
  const std::string statements =
      tables_->queue().is_view() || pipeline_.from.size() > 1
          ? ""
          : writer().renumbering(config_.table.name, window_->rows.columns());
  const std::string cure =
      statements.empty()
          ? "raise the counter of the queue's table, and give the rows that wait numbers that no "
            "row has had"
          : fmt::format(
                "to raise the counter and renumber the rows that wait, run this on server {}: {}",
                config_.table.server.name, statements);
  return Error(hold.kind(),
               fmt::format("over {} rows were refused: {}", RefusalHistory::kTolerated,
                           kReusedNumber),
               hold.origin())
      .with_detail(hold.detail())
      .with_advice(cure);
}

}  // namespace weeklyd::deliver
