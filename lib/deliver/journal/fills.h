#pragma once

#include "deliver/journal/entries.h"

namespace weeklyd::deliver {

/// Of the checkpoint that says how far a fill of `table` has come. It is `incomplete` until the
/// end.
CheckpointName fill_checkpoint(const JournalState& queue, const config::DestinationTable& table);

/// The tables that are getting a queue's entries again, each by itself. How far a fill has come is
/// a checkpoint of its own in the destination, so any consumer finishes it, and so does a backup
/// from the middle of it. For the holder of the queue's lock; borrows its arguments.
class Fills {
 public:
  struct Position {
    Entry entry{};         ///< The last one that is done.
    std::size_t rows = 0;  ///< Done, of the next.
  };

  Fills(Env& env, const config::Destination& to, Connections& connections, Entries& entries,
        const Log& log)
      : env_(env), to_(to), connections_(connections), entries_(entries), log_(log) {}

  /// Reads their checkpoints. Call it first, with each new session.
  void open();

  /// Has `table` get the entries after `seq`.
  void start(const config::DestinationTable& table, std::uint64_t seq);

  [[nodiscard]] bool under_way() const { return !fills_.empty(); }
  [[nodiscard]] std::uint64_t rows_owed() const;

  // The rest are about the first fill, and one must be under way.

  [[nodiscard]] const config::DestinationTable& table() const { return *fills_.at(0).table; }
  [[nodiscard]] const Position& position() const { return fills_.at(0).position; }

  /// Within a batch's transaction. It stores the position before that batch, whose dead letters
  /// come only after the commit.
  void store_position();
  void committed() { fills_.at(0).stored = sent_; }
  /// The rows before `position` have been committed, and their dead letters too.
  void advance_to(Position position);
  /// No entry is left.
  void finish();

 private:
  struct Fill {
    const config::DestinationTable* table;
    Checkpoint stored;  ///< It is `incomplete` until the fill ends.
    Position position;
  };

  [[nodiscard]] CheckpointName name_of(const config::DestinationTable& table) const {
    return fill_checkpoint(entries_.state(), table);
  }
  [[nodiscard]] Checkpoint checkpoint_at(const Position& position, bool incomplete);
  /// In a transaction with no rows.
  void commit(const config::DestinationTable& table, const Checkpoint& next);

  Env& env_;
  const config::Destination& to_;
  Connections& connections_;
  Entries& entries_;
  const Log& log_;
  std::vector<Fill> fills_;
  Checkpoint sent_;  ///< With the last batch.
};

}  // namespace weeklyd::deliver
