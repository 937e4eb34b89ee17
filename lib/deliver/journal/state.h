#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>

#include "core/units.h"

/// What is stored about a queue's journal, as plain values.
namespace weeklyd::deliver {

/// A journal entry without its rows. Entries are numbered from 1; number 0 has an empty token.
struct Entry {
  std::uint64_t seq = 0;
  std::string token{};
  std::string replaced{};
  bool after_hole = false;
  UnixTime written_at{};
  std::uint64_t total_rows = 0;
  std::uint64_t total_bytes = 0;

  [[nodiscard]] bool follows_hole(const Entry& last) const {
    return after_hole || seq > last.seq + 1;
  }
};

/// A time in which rows were delivered that the destination has lost and the journal lacks.
struct Gap {
  /// Reaches back as far as the epoch, but is no blank server's gap, which a backup would end.
  static constexpr UnixTime kLongAgo{1s};
  UnixTime from{};  ///< The epoch if it reaches back to the beginning.
  UnixTime to{};

  /// "from the beginning to 2027-01-02 03:04:05 UTC".
  [[nodiscard]] std::string describe() const {
    return fmt::format("from {} to {}", from <= kLongAgo ? "the beginning" : format_time(from),
                       format_time(to));
  }
};

/// A queue's row in weeklyd_journal_state.
struct JournalState {
  std::string identity{};
  std::string former_identity{};  ///< Empty if it has never forked.
  std::uint64_t forked_at = 0;
  /// At the fork, the destination had rows up to this time that are in no entry here; or the epoch.
  UnixTime fork_lacks_to{};
  bool was_off = false;  ///< Rows have been delivered with `journal: off`, so the rest is void.
  Entry trimmed{};
  std::optional<std::uint64_t> cursor{};  ///< During a rewind, the entries after this are owed.
  UnixTime troubled_at{};  ///< At the end of the last outage, or the last step of a rewind.
  std::optional<Gap> gap{};
  /// The token of the last commit, while the commits since the newest entry have had none. Once
  /// they have been reported as a gap, it is the token of that entry.
  std::optional<std::string> hole{};
  /// The gap of a blank server that a backup has since replaced. A copy of that server may return.
  std::optional<Gap> healed_gap{};
};

/// A queue's row in weeklyd_journal_heads, by which lost entries and a new destination are noticed.
struct JournalHead {
  std::string identity{};
  Entry newest{};
  std::string destination_table{};
  UnixTime skipped_to{};  ///< That table never got the entries up to this time; or the epoch.
  Duration keep{};
};

}  // namespace weeklyd::deliver
