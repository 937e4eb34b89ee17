#pragma once

#include <optional>

#include "base/clock.h"

/// How fast rows may go. No I/O, and the time is passed in.
namespace weeklyd::drain {

/// A cap on rows per second, shared by the consumers of a pipeline. Time that goes unused, as in an
/// outage, is not made up for later.
class RateCap {
 public:
  /// `consumers` is how many may each have a batch in flight.
  void configure(std::optional<std::uint64_t> rate, std::size_t consumers);
  /// A second cap, while a replay lasts. The lower one holds.
  void set_replay_rate(std::optional<std::uint64_t> rate) { replay_rate_ = rate; }

  [[nodiscard]] std::optional<std::uint64_t> rate() const;
  /// Few enough rows that the batches in flight are a hundredth of five seconds' worth.
  [[nodiscard]] std::size_t batch_rows() const;

  /// Books `rows`, and returns when they may go.
  TimePoint book(std::size_t rows, TimePoint now);

 private:
  std::optional<std::uint64_t> configured_rate_;
  std::optional<std::uint64_t> replay_rate_;
  std::size_t consumers_ = 1;
  TimePoint free_at_;
};

/// Sizes batches so that each transaction takes less than a target time, and rests between them
/// while it does not. Daemons that share a destination all see it slow down, and all yield.
class Pacer {
 public:
  static constexpr std::size_t kFewestRows = 10;
  static constexpr std::size_t kMostRows = 8'000;

  explicit Pacer(Duration target) : target_(target) {}

  [[nodiscard]] std::size_t batch_rows() const { return rows_; }
  [[nodiscard]] Duration rest() const { return rest_; }
  /// The time of the last transaction that was over the target.
  [[nodiscard]] Duration last_slow() const { return last_slow_; }

  void observe(std::size_t rows, Duration took);
  /// After an outage, the destination's caches are cold and nothing is known of it.
  void start_over() { rows_ = std::min(rows_, kFirstRows); }

 private:
  static constexpr std::size_t kFirstRows = 250;

  Duration target_;
  std::size_t rows_ = kFirstRows;
  Duration rest_{};
  Duration last_slow_{};
};

}  // namespace weeklyd::drain
