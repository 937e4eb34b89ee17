#pragma once

#include <deque>
#include <functional>

#include "deliver/interfaces/writer.h"

/// Whether the rows that a destination refused are bad rows, or signs of an outage. No I/O.
namespace weeklyd::deliver {

/// Which of the latest rows were refused.
class RefusalHistory {
 public:
  static constexpr std::size_t kSpan = 1000;
  static constexpr std::size_t kTolerated = 500;

  void record(const Attempt& attempt);
  /// So many of the refused rows have arrived after all.
  void forgive(std::size_t rows);

  /// If `attempt` makes for more than kTolerated refusals among kSpan rows: the first refusal in
  /// `attempt` that is one of those.
  [[nodiscard]] const Refusal* flood_in(const Attempt& attempt) const;

 private:
  std::uint64_t rows_ = 0;
  std::deque<std::uint64_t> refused_;  ///< The latest kTolerated, numbered as `rows_` counts.
};

/// A row that may neither be written nor become a dead letter. Those before it are not in doubt.
struct Obstacle {
  std::size_t row;
  Error why;
};

/// Whether accepting the first row shows that refusing the second was about that row alone.
using Vouches = std::function<bool(std::size_t accepted, std::size_t refused)>;

/// Empty if `attempt` may be committed, with its refusals as dead letters. With no `history`, no
/// number of them is too many.
std::optional<Obstacle> judge(const Attempt& attempt, const RefusalHistory* history,
                              const Vouches& vouches);

}  // namespace weeklyd::deliver
