#pragma once

#include <deque>
#include <functional>

#include "deliver/interfaces/writer.h"

/// Whether the rows that a destination refused are bad rows, or signs of an outage. No I/O.
namespace weeklyd::deliver {

/// Which of the latest rows were refused: of all rows, and of each table's own, so that the rows of
/// one table do not dilute the flood of another.
class RefusalHistory {
 public:
  static constexpr std::size_t kSpan = 1000;
  static constexpr std::size_t kTolerated = 500;
  /// How many rows may have to be tried to judge the first, which is more if each table gets only
  /// some of them.
  static constexpr std::size_t reach(bool routed) { return routed ? 8 * kSpan : kSpan; }

  void record(const Attempt& attempt);
  /// So many of the refused rows have arrived after all.
  void forgive(std::size_t rows);

  /// If `attempt` makes for more than kTolerated refusals among kSpan rows: the first refusal in
  /// `attempt` that is one of those.
  [[nodiscard]] const Refusal* flood_in(const Attempt& attempt) const;

 private:
  struct Tally {
    std::uint64_t rows = 0;
    std::deque<std::uint64_t> refused{};  ///< The latest kTolerated, numbered as `rows` counts.
  };

  std::map<std::optional<std::size_t>, Tally> tallies_;  ///< By table; under none, for all rows.
};

/// Whether `attempt` refused over half of its rows, or of those of one table.
bool mostly_refused(const Attempt& attempt);

/// A row that may neither be written nor become a dead letter. Those before it are not in doubt.
struct Obstacle {
  std::size_t row;
  Error why;
};

/// Whether accepting a row shows that a refusal was about the refused row alone.
using Vouches = std::function<bool(std::size_t accepted, const Refusal& refusal)>;

/// Empty if `attempt` may be committed, with its refusals as dead letters. With no `history`, no
/// number of them is too many.
std::optional<Obstacle> judge(const Attempt& attempt, const RefusalHistory* history,
                              const Vouches& vouches);

}  // namespace weeklyd::deliver
