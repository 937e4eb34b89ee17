#include "deliver/tables.h"

#include "core/text.h"

namespace weeklyd::deliver {

Tables::Tables(Connections& connections, const config::Pipeline& pipeline,
               const config::Queue& config)
    : connections_(connections),
      pipeline_(pipeline),
      queue_(connections.queue_server().open_queue()) {
  connections.connect_to_destination();
  require_distinct(connections.queue_server().session(), config.table,
                   connections.destination().session(), pipeline.to);
  writer_ = open_writer(*queue_, connections.destination(), pipeline);
}

std::unique_ptr<Writer> Tables::writer_for_stored(const Columns& columns, Numbers numbers,
                                                  const config::DestinationTable* only) {
  Shape shape = queue_->shape().as_stored(columns, pipeline_.columns);
  shape.reuses_numbers &= numbers == Numbers::Guarded;
  return connections_.destination().writer_for(
      shape, only == nullptr ? pipeline_.to : pipeline_.to.only(*only));
}

std::unique_ptr<Writer> open_writer(Queue& queue, Destination& destination,
                                    const config::Pipeline& pipeline) {
  auto writer = destination.writer_for(queue.shape(), pipeline.to);
  if (pipeline.journal && !writer->plan().transactional) {
    throw needs_person(
        fmt::format("{} has no transactions, so it cannot keep a checkpoint; make it InnoDB, or "
                    "set 'journal: off'",
                    pipeline.to.locate(pipeline.to.tables[0]).label()));
  }
  if (writer->plan().instants.empty()) return writer;
  queue.read_as_instants(writer->plan().instants);
  return destination.writer_for(queue.shape(), pipeline.to);
}

void require_distinct(const Session& queue_server, const config::Table& queue,
                      const Session& destination_server, const config::Destination& to) {
  for (const config::DestinationTable& table : to.tables) {
    if (queue_server.place() == destination_server.place() && same_name(queue.name, table.name))
      throw needs_person(
          fmt::format("{} and {} are one table", queue.label(), to.locate(table).label()));
  }
}

}  // namespace weeklyd::deliver
