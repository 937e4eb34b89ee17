#pragma once

#include "deliver/letters/retry.h"
#include "deliver/lock_policy.h"
#include "deliver/purger.h"
#include "deliver/queue_source.h"

namespace weeklyd::deliver {

/// Drains one queue for as long as it runs: it holds the lock, and chooses the source that goes
/// through the Loop next. Whatever goes wrong, it lets go of what it had read, leaves the rows in
/// the queue, and tries again. Borrows its arguments.
class Consumer {
 public:
  struct Options {
    std::stop_token stop{};
    std::function<void()> beat = [] {};  ///< Called as long as it is making its rounds.
    bool only_replay = false;            ///< Deliver nothing but what a replay asks for.
  };

  Consumer(Env& env, Hosts& hosts, const config::Pipeline& pipeline, const config::Queue& queue,
           QueueHandle& handle, const Options& options);

  /// Returns after a stop request, once the batch in flight is finished or has had its time.
  void run();

 private:
  void round();
  /// Returns whether the queue's lock is ours, and rows may go.
  bool take_queue();
  void open_tables();
  /// Returns false if it has lost the destination.
  bool retry_letters();
  /// Purges or rests if it is time to. Returns whether the next read may wait for a row: never in a
  /// replay, which an empty window ends.
  bool ready_to_wait();
  void deliver_window(bool wait);
  void let_go(const Error& error);
  void drop_destination();
  void drop_both();

  Env& env_;
  const config::Pipeline& pipeline_;
  const config::Queue& queue_;
  QueueHandle& handle_;
  const bool only_replay_;
  Reporter reporter_;
  Connections connections_;
  ReplayTracker replay_;
  LockPolicy lock_policy_;
  Throttle throttle_;
  const std::unique_ptr<Journal> journal_;  ///< Null if it is off.
  DeadLetters letters_;
  Loop loop_;
  QueueSource queue_source_;
  AutomaticRetry automatic_retry_;
  std::vector<Purger> purgers_;

  std::optional<Tables> tables_;
  bool rows_expected_ = true;
  bool old_journal_left_ = false;
};

}  // namespace weeklyd::deliver
