#pragma once

#include "deliver/interfaces/session.h"
#include "deliver/interfaces/writer.h"
#include "deliver/shape.h"

namespace weeklyd::deliver {

/// What a destination says about how much of a queue's journal it has. It is set in the transaction
/// of each batch, before that batch's entry is written.
struct Checkpoint {
  std::uint64_t seq = 0;
  /// Random: after a crash between a commit and its entry, `seq` is used again for other rows.
  std::string token{};
  std::string previous{};  ///< The token of entry `seq` - 1, all of which the destination has.
  UnixTime delivered_at{};
  bool incomplete = false;  ///< The destination is known to lack rows from before this.
};

/// A checkpoint is kept under a queue's identity and a table's name.
struct CheckpointName {
  std::string identity;
  std::string table;
};

/// A session with the server of a pipeline's destination tables.
class Destination {
 public:
  virtual ~Destination() = default;

  virtual Session& session() = 0;

  /// Throws Error if rows of this `shape` have no safe place in the tables of `to`.
  virtual std::unique_ptr<Writer> writer_for(const Shape& shape, const config::Destination& to) = 0;
  /// For a transaction with no rows. Writer::write() begins its own.
  virtual void begin() = 0;
  virtual void commit() = 0;
  virtual void roll_back() = 0;

  /// Why the tables must be left alone for now, since a dump may be loading; ask again after a
  /// rest. It must have found no reason before a checkpoint is used.
  virtual std::optional<std::string> dump_under_way() = 0;
  virtual std::optional<Checkpoint> read_checkpoint(const CheckpointName& name) = 0;
  /// The table under which that identity has a checkpoint: the named one if it is there, else the
  /// one that has come furthest.
  virtual std::optional<std::string> checkpointed_table(const CheckpointName& name) = 0;
  /// From the `former` table to the named one.
  virtual void move_checkpoint(const CheckpointName& name, const std::string& former) = 0;

  /// Within a transaction that has written its rows, starts to replace `expected` by `next`.
  virtual void start_checkpoint(const CheckpointName& name,
                                const std::optional<Checkpoint>& expected,
                                const Checkpoint& next) = 0;
  /// Throws Outdated if the checkpoint was another, or a dump has made a table anew. Where that
  /// would cost a round trip, it is commit() that throws, having committed nothing.
  virtual void finish_checkpoint() = 0;

  /// Deletes up to `most` rows that are past the retention of `table`, and returns how many. Of all
  /// sessions, only the first to call this deletes any, for as long as it lasts.
  virtual std::size_t purge(const config::DestinationTable& table, std::size_t most) = 0;
};

}  // namespace weeklyd::deliver
