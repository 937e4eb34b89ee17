#pragma once

#include "drain/journal/archive.h"
#include "weekly/checkpoints.h"
#include "weekly/writer.h"

namespace weeklyd::drain {

/// What a consumer remembers for its Ledger across reconnections.
struct LedgerMemory {
  bool had_outage = false;
  bool announced_rewind = false;
  weekly::LoadGuard::Passed settled{};
  std::string doubted{};  ///< See Decision.
};

/// Keeps a queue's journal and its checkpoint in the destination in step. For the holder of the
/// queue's lock; borrows its arguments.
class Ledger {
 public:
  Ledger(db::Connection& queue_server, db::Connection& destination,
         const config::Pipeline& pipeline, const config::Queue& queue, config::Journal limits);

  /// Compares the two, and starts a rewind if the destination has lost rows. Returns why that has
  /// to wait, if it has; until it has not, nothing else may be called. Cheap after that.
  std::optional<std::string> open(LedgerMemory& memory);

  /// Throws db::Outdated if the destination's checkpoint has changed under us.
  void verify();

  [[nodiscard]] bool rewinding() const { return archive_.state().cursor.has_value(); }
  [[nodiscard]] std::uint64_t rows_owed() const;
  /// How many rows of `entry`, the next one owed, have been delivered again since open().
  [[nodiscard]] std::size_t rows_done_in(const store::Entry& entry) const;
  Archive& archive() { return archive_; }

  /// Makes the entry for a batch of new `rows` ready, and returns the batch's checkpoint.
  weekly::Checkpoint prepare(db::Rows rows, const weekly::Attempt& attempt);

  /// Within a batch's transaction, as Checkpoints::start_swap() and finish_swap(). The transaction
  /// must then be committed, or this Ledger dropped.
  void start_swap(weekly::Checkpoint checkpoint);
  void finish_swap() { checkpoints_.finish_swap(); }
  /// The same, in a transaction with no rows.
  void swap_alone(weekly::Checkpoint checkpoint);

  /// Journals the accepted rows of the batch that has just been committed after prepare().
  void record();

 private:
  db::Connection& destination_;
  std::string label_;
  Archive archive_;
  weekly::Checkpoints checkpoints_;
  store::Payload prepared_;
  bool open_ = false;
  bool swapped_ = false;
  std::optional<weekly::Checkpoint> current_;   ///< The destination's, under our identity.
  std::optional<weekly::Checkpoint> replaced_;  ///< By the last swap.
};

}  // namespace weeklyd::drain
