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

  db::Host host;
  db::Connection connection;
  queue::Lock lock;
  store::DeadLetters dead_letters;
  store::PauseMark pause_mark;
};

/// What a consumer remembers from one Route to the next.
struct RouteMemory {
  LedgerMemory ledger{};
  /// A named lock by which the destination knows the last route's session, and whether that session
  /// was given up while it may still be running a statement.
  std::string session{};
  bool session_abandoned = false;
};

/// The way from a queue table to its destination table, as both were defined when it was opened.
/// Borrows `queue_link` and `memory`.
struct Route {
  Route(const Assignment& job, QueueLink& queue_link, const db::Connection::Pulse& beat,
        RouteMemory& memory);

  /// For the Pulse. It keeps the destination's session, and has that give up its locks rather than
  /// hold them through a long wait for the queue's server; see db::Connection::interrupt().
  void keep_alive();

  /// Throws unless both connections still go to their servers' one writable host.
  void check_hosts() const;

  /// Whether a row with a number from the queue's counter may replace a different row.
  enum class Numbers { Guarded, Overwrite };
  /// For rows that were taken from this queue when it had `columns`.
  weekly::Writer writer_for_stored(const db::Columns& columns, Numbers numbers);

  /// Changes if anybody commits a row from this queue, or if the queue's server may have forgotten
  /// that commit's entry and dead letters. It may change otherwise.
  [[nodiscard]] std::string last_commit() const {
    if (!ledger) return link.lock.tenure();
    return ledger->token() + (ledger->recorded() ? "" : link.lock.tenure());
  }
  /// Now and then, repeats the test that a DELETE takes no other table's rows with it.
  void review_removal();

  /// Commits what `open` has written, with `checkpoint` if there is a journal, provided that the
  /// queue is still ours. Returns how long the commit took.
  Duration commit(weekly::Writer& open, const std::optional<weekly::Checkpoint>& checkpoint);

  /// With nothing to deliver: throws db::Outdated if the destination has changed, and trims.
  void tend();

  const Assignment& assignment;
  QueueLink& link;
  db::Connection::Pulse pulse;
  std::unique_ptr<queue::Queue> queue;
  db::Host destination_host;
  db::Connection destination;
  weekly::Writer writer;
  std::optional<std::size_t> enqueue_column;
  std::optional<Ledger> ledger;           ///< Empty with `journal: off`.
  std::optional<queue::Lock> purge_lock;  ///< On the destination.
  bool old_journal_left = false;

 private:
  static constexpr Duration kLockPatience = 1s;
  /// It doubles while batches are interrupted, so that a slow server stalls nothing for good.
  Duration lock_patience_ = kLockPatience;
  TimePoint review_at_;
};

/// One wording for a DELETE and for its rehearsal, so that the two are one cause of a hold.
db::Error as_refused_removal(const db::Error& error);

/// The queue's columns, and the parts they play. Borrows the queue's connection.
weekly::Source source_of(const queue::Queue& queue, const config::Queue& config,
                         const config::Pipeline& pipeline);

/// A writer for the rows of `queue`, which from then on reads them as that writer needs them. It
/// changes nothing on either server. Throws db::Error if the rows cannot be delivered.
weekly::Writer open_writer(queue::Queue& queue, const config::Queue& config,
                           const config::Pipeline& pipeline, db::Connection& destination);

/// Throws if the queue is its own destination under another name: each row would be written over
/// itself and then deleted.
void require_distinct(const db::Connection& queue_server, const config::Table& queue,
                      const db::Connection& destination_server, const config::Table& destination);

}  // namespace weeklyd::drain
