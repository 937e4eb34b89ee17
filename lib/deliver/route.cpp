#include "deliver/route.h"

#include <fmt/core.h>

namespace weeklyd::deliver {
namespace {

/// A server goes on with the statement of a client that has left, and keeps its locks meanwhile.
void replace_session(mysql::Connection& destination, RouteMemory& memory) {
  constexpr unsigned kNoSuchSession = 1094;
  constexpr unsigned kNotOurs = 1095;
  constexpr unsigned kNotSupported = 1235;
  if (memory.session_abandoned) {
    for (const mysql::Record& holder : destination.rows_unless(
             {kNotSupported}, fmt::format("SELECT IS_USED_LOCK('{}')", memory.session))) {
      if (holder.number() != 0)
        destination.rows_unless({kNoSuchSession, kNotOurs},
                                fmt::format("KILL {}", holder.number()));
    }
  }
  memory.session = "weeklyd-session:" + random_token();
  memory.session_abandoned = false;
  destination.rows_unless({kNotSupported}, fmt::format("DO GET_LOCK('{}', 0)", memory.session));
}

}  // namespace

Error as_refused_removal(const Error& error) {
  const std::string start = "rows cannot be deleted from the queue: ";
  const std::string what = error.what();
  return what.starts_with(start) ? error : Error(error.kind(), start + what, error.origin());
}

mysql::Source source_of(const mysql::Queue& queue, const config::Queue& config,
                        const config::Pipeline& pipeline) {
  return {.label = config.table.label(),
          .columns = queue.columns(),
          .sequence = queue.sequence_column(),
          .enqueued_at = mysql::find_enqueue_column(queue.columns(), pipeline.columns),
          .one_of_several = pipeline.from.size() > 1,
          .reuses_numbers = !config.producer_ids,
          .equal = mysql::compare_on(queue.connection())};
}

mysql::Writer open_writer(mysql::Queue& queue, const config::Queue& config,
                          const config::Pipeline& pipeline, mysql::Connection& destination) {
  const auto open = [&] {
    return mysql::Writer(destination, pipeline.to.name, source_of(queue, config, pipeline),
                         pipeline.columns);
  };
  require_distinct(queue.connection(), config.table, destination, pipeline.to);
  mysql::Writer writer = open();
  if (pipeline.journal && !writer.transactional()) {
    throw needs_person(
        fmt::format("{} has no transactions, so it cannot keep a checkpoint; make it InnoDB, or "
                    "set 'journal: off'",
                    pipeline.to.label()));
  }
  const std::vector<std::size_t> instants = writer.statements().mapping().instants();
  if (instants.empty()) return writer;
  queue.read_as_instants(instants);
  return open();
}

void require_distinct(const mysql::Connection& queue_server, const config::Table& queue,
                      const mysql::Connection& destination_server,
                      const config::Table& destination) {
  if (queue_server.place() == destination_server.place() && same_name(queue.name, destination.name))
    throw needs_person(fmt::format("{} and {} are one table", queue.label(), destination.label()));
}

QueueLink::QueueLink(const Assignment& assignment, const mysql::Connection::OnWait& on_wait)
    : host(assignment.queue_server.writable_host(on_wait)),
      connection(assignment.queue_server.connect(host, on_wait)),
      lock(connection, assignment.queue.table.name),
      dead_letters(connection, assignment.pipeline.name, assignment.queue.table.name),
      pause_mark(connection, assignment.queue.table.name) {}

Route::Route(const Assignment& job, QueueLink& queue_link, const mysql::Connection::OnWait& beat,
             RouteMemory& memory)
    : assignment(job),
      link(queue_link),
      on_wait(beat),
      queue(mysql::open(link.connection, job.queue, job.pipeline.columns)),
      destination_host(job.destination_server.writable_host(on_wait)),
      destination(job.destination_server.connect(destination_host, on_wait)),
      writer(open_writer(*queue, job.queue, job.pipeline, destination)),
      enqueue_column(mysql::find_enqueue_column(queue->columns(), job.pipeline.columns)) {
  // The watch's word may be half a second old.
  if (!mysql::is_writable(destination)) {
    throw mysql::read_only_error(job.destination_server.server(), destination.address());
  }
  replace_session(destination, memory);
  queue->rehearse_wait();
  review_removal();
  if (const auto& journal = job.pipeline.journal) {
    ledger.emplace(link.connection, destination, job.pipeline, job.queue, *journal, memory.ledger);
  } else {
    old_journal_left = Archive::discard(link.connection, job.queue.table.name);
  }
}

void Route::keep_alive() {
  destination.keep_alive();
  const auto waiting = link.connection.waiting_since();
  const auto locking = destination.in_transaction_since();
  if (waiting && locking && Clock::now() - std::max(*waiting, *locking) > lock_patience_) {
    lock_patience_ *= 2;
    destination.interrupt();
  }
}

mysql::Writer Route::writer_for_stored(const Columns& columns, Numbers numbers) {
  const config::Pipeline& pipeline = assignment.pipeline;
  mysql::Source source =
      source_of(*queue, assignment.queue, pipeline).as_stored(columns, pipeline.columns);
  source.reuses_numbers &= numbers == Numbers::Guarded;
  return {destination, pipeline.to.name, source, pipeline.columns};
}

void Route::review_removal() {
  const TimePoint start = Clock::now();
  if (start < review_at_) return;
  try {
    queue->rehearse_removal();
  } catch (const Error& error) {
    throw error.code() == 0 ? error : as_refused_removal(error);
  }
  review_at_ = Clock::now() + std::max<Duration>(200 * (Clock::now() - start), 1s);
}

Duration Route::commit(mysql::Writer& open, const std::optional<mysql::Checkpoint>& checkpoint) {
  if (ledger) ledger->start_swap(checkpoint.value());
  // Our transaction now locks these keys. If the queue is still ours, a successor's writes to them
  // can only come after this commit.
  link.lock.confirm();
  if (ledger) ledger->finish_swap();
  const Duration took = open.commit();
  if (ledger) ledger->committed();
  lock_patience_ = kLockPatience;
  return took;
}

void Route::tend() {
  writer.verify();
  if (ledger) {
    ledger->verify();
    ledger->archive().trim();
  }
  // With an entry of no rows, so that the alert ends with the fault and not with the next row.
  if (ledger && ledger->archive().hole_can_end()) {
    const RowBuffer none(std::make_shared<const Columns>(queue->columns()));
    destination.run("BEGIN");
    commit(writer, ledger->prepare(Rows(none), {}));
    ledger->record();
  }
}

void Route::check_hosts() const {
  if (assignment.queue_server.writable_host(on_wait) != link.host ||
      assignment.destination_server.writable_host(on_wait) != destination_host) {
    throw Outdated("another host has become the writable one");
  }
}

}  // namespace weeklyd::deliver
