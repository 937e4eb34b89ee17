#pragma once

#include <utility>

#include "deliver/journal/archive.h"
#include "mysql/destination/checkpoints.h"
#include "mysql/destination/writer.h"

namespace weeklyd::deliver {

/// What a consumer remembers for its Ledger across reconnections.
struct LedgerMemory {
  bool had_outage = false;
  bool announced_rewind = false;
  mysql::DumpDetector::Passed settled{};
  std::string doubted{};  ///< See Decision.
  /// The checkpoints of the last batch that was sent, and of the last one of a rewind that was seen
  /// through. A rewind goes on from the second, if the destination still has either.
  std::string sent{};
  std::string redelivered{};
  ArchiveMemory archive{};
};

/// Keeps a queue's journal and its checkpoint in the destination in step. For the holder of the
/// queue's lock; borrows its arguments.
class Ledger {
 public:
  Ledger(mysql::Connection& queue_server, mysql::Connection& destination,
         const config::Pipeline& pipeline, const config::Queue& queue, config::Journal limits,
         LedgerMemory& memory);

  /// Compares the two, and starts a rewind if the destination has lost rows. Returns why that has
  /// to wait, if it has; until it has not, nothing else may be called. Cheap after that.
  std::optional<std::string> open();

  /// Throws Outdated if the destination's checkpoint has changed under us.
  void verify();

  [[nodiscard]] bool rewinding() const { return archive_.state().cursor.has_value(); }
  [[nodiscard]] std::uint64_t rows_owed() const;
  /// How many rows of the next entry owed this consumer has delivered again: if `entry` is given,
  /// only if it is that one.
  [[nodiscard]] std::size_t rows_done_in(const mysql::Entry* entry) const;
  /// A batch of a rewind has been committed, and its dead letters too.
  void redelivered() { memory_.redelivered = token(); }
  /// As Archive::rewind_by().
  void rewind_by(Duration age, bool order_matters);
  /// Of the destination's checkpoint. It changes with each commit from this queue, by anybody.
  [[nodiscard]] std::string token() const { return current_ ? current_->token : ""; }
  /// Whether the queue's server has a record of the commit that token() names.
  [[nodiscard]] bool recorded() const { return archive_.ends_with(token()); }
  Archive& archive() { return archive_; }

  /// Makes the entry for a batch of new `rows` ready, and returns the batch's checkpoint.
  mysql::Checkpoint prepare(Rows rows, const mysql::Attempt& attempt);

  /// Within a batch's transaction, as Checkpoints::start_swap() and finish_swap(). Then committed()
  /// must follow, or a rollback; if it is not known which, this Ledger must be dropped.
  void start_swap(mysql::Checkpoint checkpoint);
  void finish_swap() { checkpoints_.finish_swap(); }
  void committed() { replaced_ = std::exchange(current_, std::exchange(next_, std::nullopt)); }
  /// The same, in a transaction with no rows.
  void swap_alone(mysql::Checkpoint checkpoint);

  /// Journals the accepted rows of the batch that has just been committed after prepare().
  void record();

 private:
  /// Moves the queue's checkpoint to the destination's present name, if it is under another.
  Found find_checkpoints();

  mysql::Connection& destination_;
  const std::string& table_;
  LedgerMemory& memory_;
  std::string label_;
  Archive archive_;
  mysql::Checkpoints checkpoints_;
  mysql::Payload prepared_;
  bool open_ = false;
  std::optional<mysql::Checkpoint> current_;   ///< The destination's, under our identity.
  std::optional<mysql::Checkpoint> replaced_;  ///< By the last swap.
  std::optional<mysql::Checkpoint> next_;      ///< In the open transaction.
};

}  // namespace weeklyd::deliver
