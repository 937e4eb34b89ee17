#pragma once

#include "deliver/journal/journal.h"
#include "deliver/tables.h"

namespace weeklyd::deliver {

/// A queue's lock, its tables and its journal, for an operator's command. The queue's consumer
/// stands by for as long as `connections` lasts. Borrows its arguments.
class BorrowedQueue : boost::noncopyable {
 public:
  /// `connections` must be connected to the queue. If the destination is out of reach, this throws
  /// before it disturbs the consumer.
  BorrowedQueue(Env& env, Hosts& hosts, Connections& connections, const config::Pipeline& pipeline,
                const config::Queue& queue);

  Tables& tables() { return *tables_; }
  /// Null if it is off.
  Journal* journal() { return journal_.get(); }
  /// Replaces the destination's session, and with it tables(). The journal is of no more use.
  void reconnect();

 private:
  Connections& connections_;
  const config::Pipeline& pipeline_;
  const config::Queue& queue_;
  Log log_;
  std::optional<Tables> tables_;
  std::unique_ptr<Journal> journal_;
};

}  // namespace weeklyd::deliver
