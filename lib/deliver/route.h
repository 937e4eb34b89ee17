#pragma once

#include "deliver/assignment.h"
#include "deliver/journal/ledger.h"
#include "mysql/destination/writer.h"
#include "mysql/queue/lock.h"
#include "mysql/queue/queue.h"
#include "mysql/store/dead_letters.h"
#include "mysql/store/pause_mark.h"

namespace weeklyd::deliver {

/// The one connection that locks, waits on, reads and deletes from a queue. Whatever was read
/// through it is void once it is lost.
struct QueueLink {
  QueueLink(const Assignment& assignment, const mysql::Connection::OnWait& on_wait);

  mysql::Host host;
  mysql::Connection connection;
  mysql::Lock lock;
  mysql::DeadLetters dead_letters;
  mysql::PauseMark pause_mark;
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
  Route(const Assignment& job, QueueLink& queue_link, const mysql::Connection::OnWait& beat,
        RouteMemory& memory);

  /// For the OnWait. It keeps the destination's session, and has that give up its locks rather than
  /// hold them through a long wait for the queue's server; see mysql::Connection::interrupt().
  void keep_alive();

  /// Throws unless both connections still go to their servers' one writable host.
  void check_hosts() const;

  /// Whether a row with a number from the queue's counter may replace a different row.
  enum class Numbers { Guarded, Overwrite };
  /// For rows that were taken from this queue when it had `columns`.
  mysql::Writer writer_for_stored(const Columns& columns, Numbers numbers);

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
  Duration commit(mysql::Writer& open, const std::optional<mysql::Checkpoint>& checkpoint);

  /// With nothing to deliver: throws Outdated if the destination has changed, and trims.
  void tend();

  const Assignment& assignment;
  QueueLink& link;
  mysql::Connection::OnWait on_wait;
  std::unique_ptr<mysql::Queue> queue;
  mysql::Host destination_host;
  mysql::Connection destination;
  mysql::Writer writer;
  std::optional<std::size_t> enqueue_column;
  std::optional<Ledger> ledger;           ///< Empty with `journal: off`.
  std::optional<mysql::Lock> purge_lock;  ///< On the destination.
  bool old_journal_left = false;

 private:
  static constexpr Duration kLockPatience = 1s;
  /// It doubles while batches are interrupted, so that a slow server stalls nothing for good.
  Duration lock_patience_ = kLockPatience;
  TimePoint review_at_;
};

/// One wording for a DELETE and for its rehearsal, so that the two are one cause of a hold.
Error as_refused_removal(const Error& error);

/// The queue's columns, and the parts they play. Borrows the queue's connection.
mysql::Source source_of(const mysql::Queue& queue, const config::Queue& config,
                        const config::Pipeline& pipeline);

/// A writer for the rows of `queue`, which from then on reads them as that writer needs them. It
/// changes nothing on either server. Throws Error if the rows cannot be delivered.
mysql::Writer open_writer(mysql::Queue& queue, const config::Queue& config,
                          const config::Pipeline& pipeline, mysql::Connection& destination);

/// Throws if the queue is its own destination under another name: each row would be written over
/// itself and then deleted.
void require_distinct(const mysql::Connection& queue_server, const config::Table& queue,
                      const mysql::Connection& destination_server,
                      const config::Table& destination);

}  // namespace weeklyd::deliver
