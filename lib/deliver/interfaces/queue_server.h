#pragma once

#include <filesystem>

#include "deliver/interfaces/dead_letter_store.h"
#include "deliver/interfaces/journal_store.h"
#include "deliver/interfaces/queue.h"
#include "deliver/interfaces/session.h"

namespace weeklyd::deliver {

/// The disk that holds a queue and the tables beside it.
struct Disk {
  std::optional<std::filesystem::space_info> space{};  ///< Empty if it cannot be seen from here.
  bool logs_writes = false;                            ///< Each write also adds to a binary log.
};

/// The one session that locks, waits on, reads and deletes from a queue, and keeps the tables
/// beside it. Whatever was read through it is void once it is lost.
class QueueServer {
 public:
  virtual ~QueueServer() = default;

  virtual Session& session() = 0;

  /// Takes the queue's lock, waiting up to `patience` for its holder, and returns whether it is
  /// ours. It ends with the session.
  virtual bool lock(std::chrono::seconds patience) = 0;
  virtual void unlock() = 0;
  /// Asks the server whether the lock is still ours.
  virtual bool has_lock() = 0;
  /// Asks the lock's holder to step aside, until drop_claim(). Call it before each wait for the
  /// lock.
  virtual void claim() = 0;
  virtual void drop_claim() = 0;
  /// Whether somebody else has a claim, and we have made none.
  virtual bool claimed() = 0;
  /// The age of the queue's pause mark, if it has one.
  virtual std::optional<Duration> paused_for() = 0;

  /// Throws Error if the table cannot be drained safely.
  virtual std::unique_ptr<Queue> open_queue() = 0;
  virtual JournalStore& journal() = 0;
  virtual DeadLetterStore& dead_letters() = 0;
  /// Cheap.
  virtual Disk disk() = 0;
};

}  // namespace weeklyd::deliver
