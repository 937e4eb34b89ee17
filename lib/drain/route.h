#pragma once

#include "drain/assignment.h"
#include "drain/journal/ledger.h"
#include "queue/lock.h"
#include "queue/queue.h"
#include "store/dead_letters.h"
#include "store/pause_mark.h"
#include "weekly/writer.h"

namespace weeklyd::drain {

/// The one connection that locks, waits on, reads and deletes from a queue. Whatever was read
/// through it is void once it is lost.
struct QueueLink {
  QueueLink(const Assignment& assignment, const db::Connection::Pulse& pulse);

  db::Connection connection;
  queue::Lock lock;
  store::DeadLetters dead_letters;
  store::PauseMark pause_mark;
};

/// The way from a queue table to its destination table, as both were defined when it was opened.
/// Borrows `queue_link`.
struct Route {
  Route(const Assignment& job, QueueLink& queue_link, const db::Connection::Pulse& beat);

  /// Throws unless both connections still go to their servers' one writable host.
  void check_hosts() const;

  /// For rows that were taken from this queue when it had `columns`.
  weekly::Writer writer_for_stored(const db::Columns& columns);

  /// Commits what `open` has written, with `checkpoint` if there is a journal, provided that the
  /// queue is still ours. Returns how long the commit took.
  Duration commit(weekly::Writer& open, const std::optional<weekly::Checkpoint>& checkpoint);

  /// With nothing to deliver: throws db::Outdated if the destination has changed, and trims.
  void tend();

  const Assignment& assignment;
  QueueLink& link;
  db::Connection::Pulse pulse;
  std::unique_ptr<queue::Queue> queue;
  db::Connection destination;
  weekly::Writer writer;
  std::optional<std::size_t> enqueue_column;
  std::optional<Ledger> ledger;           ///< Empty with `journal: off`.
  std::optional<queue::Lock> purge_lock;  ///< On the destination.
  bool old_journal_left = false;
};

/// The queue's columns, and the parts they play.
weekly::Source source_of(const queue::Queue& queue, const config::Queue& config,
                         const config::Pipeline& pipeline);

/// Throws if the queue is its own destination under another name: each row would be written over
/// itself and then deleted.
void require_distinct(const db::Connection& queue_server, const config::Table& queue,
                      const db::Connection& destination_server, const config::Table& destination);

}  // namespace weeklyd::drain
