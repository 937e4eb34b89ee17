#pragma once

#include "deliver/letters/letter_batch.h"
#include "deliver/letters/waiting.h"
#include "deliver/pacing/throttle.h"

namespace weeklyd::deliver {

/// Stores a queue's dead letters, and tries those again that may only have come too early. It must
/// see every row that is committed from the queue, so that no such retry undoes a later row. For
/// the holder of the queue's lock.
class LetterKeeper {
 public:
  /// Reads the letters that wait, unless it knows them already. Call it before any other method,
  /// with no transaction open.
  void open(Route& route);

  /// Before the commit of `batch`. Throws if its letters could not be stored afterwards.
  void prepare(Route& route, Rows batch, const mysql::Attempt& attempt);
  /// After the commit: stores the letters of `batch`, and drops those that it supersedes. `retry`
  /// says where its rows came from.
  void settle(Route& route, mysql::Writer& writer, Rows batch, const mysql::Attempt& attempt,
              mysql::Retry retry);
  /// After an operator's retry of letters, whose order among the waiting ones is not known: leaves
  /// the waiting letters of the accepted keys to the operator too.
  void yield_to(Route& route, mysql::Writer& writer, Rows batch, const mysql::Attempt& attempt);

  /// Tries the letters that are due, and wastes a fifth of the time at most on those that are
  /// refused. Returns how many arrived.
  std::size_t retry_due(Route& route, Throttle& throttle);

 private:
  using Ids = WaitingLetters::Ids;

  /// A server that runs out of disk in the middle of a large write may crash, not just refuse it.
  void require_room(mysql::Connection& queue_server, Rows batch, const mysql::Attempt& attempt);
  void give_up_on_old(Route& route);
  /// Returns how many of `ids` arrived.
  std::size_t retry(Route& route, const Ids& ids);
  std::size_t retry(Route& route, mysql::Writer& writer, const LetterBatch& batch);
  void drop(Route& route, const WaitingLetters::Overtaken& overtaken);

  WaitingLetters waiting_;
  std::string known_for_;  ///< The lock's tenure and the table's definition; empty after a failure.
  bool failed_ = false;    ///< The last letters could not be stored.
  std::uint64_t on_full_disk_ = 0;  ///< The bytes of letters since the disk last had room.
  TimePoint next_retry_;
  std::size_t at_once_ = 4;  ///< As many as can be refused in a moment.
  /// What drop() could not finish, and under which tenure of the lock.
  std::optional<std::pair<WaitingLetters::Overtaken, std::string>> undropped_;
};

}  // namespace weeklyd::deliver
