#include "drain/route.h"

#include <fmt/core.h>

namespace weeklyd::drain {
namespace {

weekly::Writer open_writer(const Assignment& job, queue::Queue& queue,
                           db::Connection& destination) {
  const auto open = [&] {
    return weekly::Writer(destination, job.pipeline.to.name,
                          source_of(queue, job.queue, job.pipeline), job.pipeline.columns);
  };
  weekly::Writer writer = open();
  const std::vector<std::size_t> instants = writer.statements().mapping().instants();
  if (instants.empty()) return writer;
  queue.read_as_instants(instants);
  return open();
}

}  // namespace

weekly::Source source_of(const queue::Queue& queue, const config::Queue& config,
                         const config::Pipeline& pipeline) {
  return {.label = config.table.label(),
          .columns = queue.columns(),
          .sequence = queue.sequence_column(),
          .enqueued_at = queue::find_enqueue_column(queue.columns(), pipeline.columns),
          .one_of_several = pipeline.from.size() > 1};
}

void require_distinct(const db::Connection& queue_server, const config::Table& queue,
                      const db::Connection& destination_server, const config::Table& destination) {
  if (queue_server.place() == destination_server.place() &&
      same_name(queue.name, destination.name)) {
    throw db::Error(db::ErrorClass::NeedsPerson,
                    fmt::format("{} and {} are one table", queue.label(), destination.label()));
  }
}

QueueLink::QueueLink(const Assignment& assignment, const db::Connection::Pulse& pulse)
    : connection(assignment.queue_server.server(), assignment.queue_server.writable_host(pulse),
                 {.pulse = pulse}),
      lock(connection, assignment.queue.table.name),
      dead_letters(connection, assignment.pipeline.name, assignment.queue.table.name),
      pause_mark(connection, assignment.queue.table.name) {}

Route::Route(const Assignment& job, QueueLink& queue_link, const db::Connection::Pulse& beat)
    : assignment(job),
      link(queue_link),
      pulse(beat),
      queue(queue::open(link.connection, job.queue)),
      destination(job.destination_server.server(), job.destination_server.writable_host(pulse),
                  {.pulse = pulse}),
      writer(open_writer(job, *queue, destination)),
      enqueue_column(queue::find_enqueue_column(queue->columns(), job.pipeline.columns)) {
  require_distinct(link.connection, job.queue.table, destination, job.pipeline.to);
  // The watch's word may be half a second old.
  if (!db::is_writable(destination)) {
    throw db::read_only_error(job.destination_server.server(), destination.address());
  }
  queue->rehearse_removal();
  if (!job.pipeline.journal) {
    old_journal_left = Archive::discard(link.connection, job.queue.table.name);
  } else if (writer.transactional()) {
    ledger.emplace(link.connection, destination, job.pipeline, job.queue, *job.pipeline.journal);
  } else {
    throw db::Error(db::ErrorClass::NeedsPerson,
                    fmt::format("{} has no transactions, so it cannot keep a checkpoint; make it "
                                "InnoDB, or set 'journal: off'",
                                job.pipeline.to.label()));
  }
}

weekly::Writer Route::writer_for_stored(const db::Columns& columns) {
  return {destination, assignment.pipeline.to.name,
          source_of(*queue, assignment.queue, assignment.pipeline).as_stored(columns),
          assignment.pipeline.columns};
}

Duration Route::commit(weekly::Writer& open, const std::optional<weekly::Checkpoint>& checkpoint) {
  if (ledger) ledger->start_swap(checkpoint.value());
  // Our transaction now locks these keys. If the queue is still ours, a successor's writes to them
  // can only come after this commit.
  link.lock.confirm();
  if (ledger) ledger->finish_swap();
  return open.commit();
}

void Route::tend() {
  writer.verify();
  if (ledger) {
    ledger->verify();
    ledger->archive().trim();
  }
}

void Route::check_hosts() const {
  if (assignment.queue_server.writable_host(pulse) != link.connection.address() ||
      assignment.destination_server.writable_host(pulse) != destination.address()) {
    throw db::Outdated("another host has become the writable one");
  }
}

}  // namespace weeklyd::drain
