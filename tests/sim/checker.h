#pragma once

#include "deliver/status.h"
#include "sim/hosts.h"

namespace weeklyd::sim {

struct Counts {
  std::uint64_t faults = 0;
  std::uint64_t rows = 0;
  std::uint64_t commits = 0;
  std::uint64_t redelivered = 0;
  std::uint64_t dead_letters = 0;
  Duration time{};
};

/// Knows what has become of every row, and fails the run at the step that breaks a promise. It
/// sees the machines, the log and the status, and nothing else of lib/deliver.
class Checker final : public Observer {
 public:
  Checker(Scheduler& scheduler, Counts& counts)
      : scheduler_(scheduler), counts_(counts), rows_(1) {}

  /// Gives `row` the next version, and returns it.
  Row enqueued(const QueueMachine& queue, Row row);
  /// An operator has done something that may repeat work, or add to the log.
  void action(std::string_view what);
  /// The destination that counts is now `machine`, and may have lost rows.
  void restored(const DestinationMachine& machine);
  /// Until restored(), the destination's rows and its checkpoints are from different times.
  void loading_dump() { loading_ = true; }
  /// From now on, `clone` may also deliver the keys that `original` has had so far.
  void cloned(const QueueMachine& original, const QueueMachine& clone);
  /// The queue's host has forgotten the rows after `version`, so it cannot be asked for them.
  void forgot(const QueueMachine& queue, int version);
  /// The operator takes the queue's gap upon themselves.
  void gap_cleared(const QueueMachine& queue);
  void backed_up();
  void logged(std::string_view line);
  /// Whether the destination is known to lack nothing of any queue.
  [[nodiscard]] bool whole() const { return unchecked_.empty() && !loading_; }
  /// Whether a queue's host has been restored, and has not delivered since.
  [[nodiscard]] bool queue_just_restored() const { return !unproven_.empty(); }
  [[nodiscard]] int last_version() const { return static_cast<int>(rows_.size()) - 1; }
  /// Once everything has drained.
  void check_at_end();

  void fault(std::string_view what) override;
  void doubt(bool after_effect) override;
  void connected() override;
  void committed(const DestinationMachine& to, const QueueMachine* origin,
                 const Transaction& transaction) override;
  void journalled(std::span<const Row> rows) override;
  void loss_reported(const QueueMachine& queue) override;
  void journal_discarded(const QueueMachine& queue) override;
  void removed(const QueueMachine& from, const Row& row) override;
  void became_letter(const Row& row) override;
  void letter_removed(const Row& row) override;

  /// The queues whose `pause` has returned, and that nobody has been asked to deliver since.
  std::set<const QueueMachine*> paused;
  /// Whether anything has happened that may call for a rewind or a gap. A crash is not enough.
  bool loss_possible = false;
  bool versioned = false;
  bool drops_unmatched = false;
  /// The status that each consumer reports to, and whether it keeps a journal.
  struct Consumer {
    const deliver::QueueHandle* handle;
    bool journals;
  };
  std::map<const Process*, Consumer> consumers;

 private:
  struct Facts {
    Row row{};
    bool queued = true;
    bool excused = false;  ///< The documented limits allow it to be lost.
    int commits = 0;
    int entries = 0;
    std::uint64_t doubts_at_first_commit = 0;
    UnixTime first_commit{};
    UnixTime last_commit{};
  };

  struct Key {
    std::vector<const QueueMachine*> owners{};
    int newest_committed = 0;
    int due = 0;  ///< The newest version that has been committed and has left the queue.
  };

  struct Allowance {
    double spare;
    TimePoint counted_at = Scheduler::kStart;
  };

  /// It grows by `per_second` for each consumer. Returns false if it has run out.
  bool spend_one(Allowance& allowance, double per_second);
  /// Each of the queue's keys has its due row in the destination, among the letters, or in a gap.
  void require_nothing_lost(const QueueMachine& queue, bool with_shared_keys);
  /// `row` has been committed to its key `id`.
  void written(const DestinationMachine& to, const QueueMachine& origin, const Row& row, int id,
               bool rewinding);
  /// Whether it, or a later row, has been committed to each of its keys.
  bool is_overtaken(const Row& row);
  void excuse_after(const QueueMachine& queue, int version);
  /// Whether its due row is among the letters, in a gap, or beyond the documented limits.
  [[nodiscard]] bool is_accounted_for(const Key& key) const;
  void require_true_status(const QueueMachine& queue);
  void require_few_repeats(const Facts& facts, int times, std::string_view of);
  [[nodiscard]] static bool is_letter(const QueueMachine& queue, const Row& row);
  [[nodiscard]] static bool is_in_gap(const QueueMachine& queue, const Facts& facts);
  void fail(const Row& row, std::string_view problem);

  Scheduler& scheduler_;
  Counts& counts_;
  std::vector<Facts> rows_;  ///< By version.
  std::map<int, Key> keys_;
  std::set<const QueueMachine*> queues_;
  std::set<const QueueMachine*> unchecked_;  ///< Since the destination may have lost their rows.
  std::set<const QueueMachine*> unproven_;
  const DestinationMachine* destination_ = nullptr;
  bool loading_ = false;

  std::uint64_t doubts_ = 0;  ///< The events so far that may cause a row to be delivered again.
  std::map<const QueueMachine*, std::string> last_committer_;  ///< A successor may repeat a batch.
  Allowance connections_{100};
  Allowance log_lines_{30};
};

}  // namespace weeklyd::sim
