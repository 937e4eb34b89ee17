#pragma once

#include "deliver/journal/journal.h"
#include "deliver/letters/dead_letters.h"
#include "deliver/pacing/throttle.h"
#include "deliver/refusals/batch_writer.h"
#include "deliver/source.h"

namespace weeklyd::deliver {

/// The one way by which rows reach a destination. Borrows its arguments.
class Loop {
 public:
  /// What a daemon's consumer adds. A command needs none of it.
  struct Hooks {
    /// Whether to make this batch the last, as after a pause. It may use the queue's session.
    std::function<bool()> must_end = [] { return false; };
    /// Whether an operator has said that refused rows are bad, however many they are.
    std::function<bool()> accepts_floods = [] { return false; };
    /// Told of each error that is overcome at once.
    std::function<void(const Error&)> retried = [](const Error&) {};
  };

  /// `journal` is null if it is off. Only nodes can do without `letters`.
  Loop(Env& env, Connections& connections, Throttle& throttle, Journal* journal,
       DeadLetters* letters, Hooks hooks);

  /// Delivers the rows of `source`, batch by batch. Returns whether it came to their end; if not,
  /// the rest are to be read again. After a throw, drop the destination.
  bool run(Source& source);
  /// As run(), but waits for replicas for as long as they take.
  void run_to_end(Source& source);

  /// Changes with each commit.
  [[nodiscard]] std::uint64_t commits() const { return commits_; }
  /// So many refused rows have arrived after all, and no longer count towards a flood.
  void forgive(std::size_t rows) { batch_writer_.forgive(rows); }

 private:
  enum class Next { Batch, End, Later };

  Next deliver_batch(Source& source);
  void start_early(Source& source, Rows first);
  /// Waits until some of `rows` may go. Empty if they must wait for another run.
  std::optional<Throttle::Slot> await_slot(Source& source, Rows rows);
  /// Leaves open a transaction that may be committed. Empty if the rows have to be read again.
  std::optional<Attempt> write(Source& source, Rows rows, std::size_t count);

  Env& env_;
  Connections& connections_;
  Throttle& throttle_;
  Journal* journal_;
  DeadLetters* letters_;
  Hooks hooks_;
  BatchWriter batch_writer_;
  std::uint64_t commits_ = 0;
  std::uint64_t commits_before_run_ = 0;
  bool started_early_ = false;
  bool overlapping_ = true;  ///< A batch is written while the source finishes with the last.
};

/// Whether a write that failed so may have waited for what only one row needs, such as its lock.
inline bool may_be_one_rows_wait(const Error& error) {
  return error.kind() == ErrorClass::Contention || error.origin().timed_out;
}

/// `error`, with the key of the first of `rows` for `status`.
Error at_head(const Error& error, const Writer& writer, Rows rows);

}  // namespace weeklyd::deliver
