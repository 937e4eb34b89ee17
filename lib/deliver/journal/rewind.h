#pragma once

#include <functional>

#include "deliver/interfaces/destination.h"
#include "deliver/journal/state.h"

/// What a destination's checkpoint means for a journal. No I/O.
///
/// The invariant: a destination whose checkpoint names an entry has had that entry and all before
/// it, in order, unless the journal's cursor says that they are owed again.
namespace weeklyd::deliver {

struct JournalView {
  JournalState state{};
  Entry head{};  ///< The newest entry, or the last one trimmed.
  /// The entry with a number after the trimmed ones, if it is there.
  std::function<std::optional<Entry>(std::uint64_t)> find{};
  UnixTime now{};
  std::string doubted{};   ///< From the last Decision that had one, if we have replaced it since.
  std::string compared{};  ///< The last checkpoint seen, if it was complete. It is no new backup.
};

/// The checkpoints under a queue's identity and, if it has forked, its former one.
struct Found {
  std::optional<Checkpoint> own{};
  std::optional<Checkpoint> former{};

  [[nodiscard]] const std::optional<Checkpoint>& any() const { return own ? own : former; }
};

struct Decision {
  /// Another queue writes under our identity, or we are an older copy of ourselves. Take a new one,
  /// and record this as the last entry that the former one's line shares.
  std::optional<std::uint64_t> fork_at{};
  /// With a fork: the time of the other history's rows, if they may be ones that we have forgotten.
  UnixTime fork_lacks_to{};
  /// The token of a commit that follows one of our entries, but that no entry records. A backup may
  /// have kept it from a crash; if it comes back after the rewind, a clone is writing it.
  std::optional<std::string> doubted{};
  /// The cursor from now on. It is never higher than it was.
  std::optional<std::uint64_t> cursor{};
  /// A blank server has been replaced by a backup, so its gap is no longer true.
  bool gap_healed = false;
  std::optional<Gap> gap{};
  bool hole_reported = false;  ///< `gap` takes in the whole of the hole.
};

Decision decide(const JournalView& journal, const Found& found);
/// For an operator who asks for the entries `since` a time. `order_matters` if no version keeps an
/// older row from replacing a newer.
Decision decide_replay(const JournalView& journal, UnixTime since, bool order_matters);

/// For a batch of new rows, whose entry is to follow `head`.
Checkpoint checkpoint_after(const Entry& head, std::string token, UnixTime now);

/// For a batch that delivers `entry` again, to its end or only its first `part` rows. Each part has
/// a checkpoint of its own, or a restore in the middle of an entry could go unnoticed.
Checkpoint checkpoint_within(const Entry& previous, const Entry& entry,
                             std::optional<std::size_t> part = std::nullopt);

}  // namespace weeklyd::deliver
