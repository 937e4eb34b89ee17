#pragma once

#include "deliver/connections.h"

namespace weeklyd::deliver {

/// Whether a row with a number from the queue's counter may replace a different row.
enum class Numbers { Guarded, Overwrite };

/// A queue's table and its destination's, as they were defined when they were opened. Borrows
/// `pipeline`, and must be dropped before either session is.
class Tables {
 public:
  /// Connects to the destination. Throws Error if the queue's rows cannot be delivered.
  Tables(Connections& connections, const config::Pipeline& pipeline, const config::Queue& config);

  Queue& queue() { return *queue_; }
  /// For the rows that queue() reads.
  Writer& writer() { return *writer_; }
  /// For rows that were taken from the queue when it had `columns`; into `only` that table, if one
  /// is given.
  std::unique_ptr<Writer> writer_for_stored(const Columns& columns, Numbers numbers,
                                            const config::DestinationTable* only = nullptr);

 private:
  Connections& connections_;
  const config::Pipeline& pipeline_;
  std::unique_ptr<Queue> queue_;
  std::unique_ptr<Writer> writer_;
};

/// A writer for the rows of `queue`, which from then on reads them as that writer needs them. It
/// changes nothing on either server. Throws Error if the rows cannot be delivered.
std::unique_ptr<Writer> open_writer(Queue& queue, Destination& destination,
                                    const config::Pipeline& pipeline);

/// Throws if the queue is its own destination under another name: each row would be written over
/// itself and then deleted.
void require_distinct(const Session& queue_server, const config::Table& queue,
                      const Session& destination_server, const config::Destination& to);

}  // namespace weeklyd::deliver
