#pragma once

#include "deliver/journal/fills.h"

namespace weeklyd::deliver {

/// Keeps a queue's journal and its checkpoint in the destination in step; docs/journal.md says why
/// that is right. For the holder of the queue's lock. Borrows its arguments.
class Journal {
 public:
  /// The `pipeline` must have a journal.
  Journal(Env& env, const config::Pipeline& pipeline, Connections& connections, const Log& log)
      : env_(env),
        to_(pipeline.to),
        connections_(connections),
        log_(log),
        entries_(env, pipeline.journal.value(), connections, log),
        fills_(env, to_, connections, entries_, log) {}

  /// Compares the two, and starts a rewind if the destination has lost rows. Returns why that has
  /// to wait, if it has; until it has not, nothing else may be called. Cheap after that.
  std::optional<std::string> open();
  /// Call it when either session is dropped.
  void close() { loaded_ = open_ = false; }
  /// The destination has had a fault that may end in a restore.
  void note_outage() { had_outage_ = true; }
  /// With nothing to deliver: throws Outdated if the checkpoint has changed under us, and trims.
  void check_when_idle(const Queue& queue);

  /// Within a batch's transaction, starts to replace the checkpoint: by `known` if the rows have an
  /// entry already, and else by that of a new one.
  void start_checkpoint(std::optional<Checkpoint> known);
  /// Then committed() must follow, or a rollback; if it is not known which, close().
  void finish_checkpoint() { connections_.destination().finish_checkpoint(); }
  void committed();
  /// All that, in a transaction with no rows.
  void commit_checkpoint(std::optional<Checkpoint> known);
  /// Makes the new entry of the batch that has just been committed.
  void append(const Payload& payload);

  /// Of the destination's checkpoint. It changes with each commit from this queue, by anybody.
  [[nodiscard]] std::string token() const { return current_ ? current_->token : ""; }
  /// Whether the queue's server has a record of the commit that token() names.
  [[nodiscard]] bool recorded() const { return entries_.ends_with(token()); }

  [[nodiscard]] bool rewinding() const { return entries_.state().cursor.has_value(); }
  /// To a rewind or a fill. No new row may go meanwhile.
  [[nodiscard]] bool owes_entries() const { return rewinding() || fills_.under_way(); }
  [[nodiscard]] std::uint64_t rows_owed() const;
  /// Lowers the cursor to before the entries of the last `age`; or starts a fill from there, if
  /// `only` names a table. Returns why it cannot, if it cannot.
  std::string rewind_by(Duration age, const std::string& only, const Writer::Plan& plan);
  /// A batch of a rewind has been committed, and its dead letters too. Raises the cursor to the
  /// last entry that is `through`.
  void redelivered(const Entry& through);
  /// How many rows of the next entry owed this consumer has delivered again: if `entry` is given,
  /// only if it is that one.
  [[nodiscard]] std::size_t rows_done_in(const Entry* entry) const;

  Entries& entries() { return entries_; }
  Fills& fills() { return fills_; }

 private:
  /// Moves the queue's checkpoint to the destination's present name, if it is under another.
  Found find_checkpoints();
  [[nodiscard]] CheckpointName name() const { return {entries_.state().identity, table_}; }
  void compare(const Found& found);

  Env& env_;
  const config::Destination& to_;
  Connections& connections_;
  const Log& log_;
  Entries entries_;
  Fills fills_;
  std::string table_;  ///< Its name is on the one checkpoint, which stands for all the tables.
  bool loaded_ = false;
  bool open_ = false;
  std::optional<Checkpoint> current_;   ///< The destination's, under our identity.
  std::optional<Checkpoint> replaced_;  ///< By the last commit.
  std::optional<Checkpoint> next_;      ///< In the open transaction.

  bool had_outage_ = false;
  bool announced_rewind_ = false;
  std::string compared_;        ///< See JournalView.
  std::string doubted_;         ///< See Decision.
  std::string replaced_doubt_;  ///< The same, as of the last commit.
  /// The checkpoints of the last batch that was sent, and of the last one of a rewind that was seen
  /// through. A rewind goes on from the second, if the destination still has either.
  std::string sent_;
  std::string redelivered_;
  /// Where the cursor could not be raised to, and under which tenure of the lock.
  std::optional<std::pair<Entry, std::uint64_t>> unsaved_cursor_;
};

}  // namespace weeklyd::deliver
