#pragma once

#include <algorithm>
#include <optional>

#include "core/clock.h"

/// How fast rows may go. No I/O, and the time is passed in.
namespace weeklyd::deliver {

/// A cap on rows per second, shared by the consumers of a pipeline. Time that goes unused, as in an
/// outage, is not made up for later.
class RateCap {
 public:
  explicit RateCap(std::optional<std::uint64_t> rate = std::nullopt) : configured_rate_(rate) {}

  /// `consumers` is how many may each have a batch in flight.
  void configure(std::optional<std::uint64_t> rate, std::size_t consumers);
  /// A second cap, while a replay lasts. The lower one holds.
  void set_replay_rate(std::optional<std::uint64_t> rate) { replay_rate_ = rate; }

  [[nodiscard]] std::optional<std::uint64_t> rate() const;
  /// Few enough rows that the batches in flight are a hundredth of five seconds' worth.
  [[nodiscard]] std::size_t batch_rows() const;

  /// Books `rows`, and returns when they may go.
  TimePoint book(std::size_t rows, TimePoint now);
  /// Rows that were booked have not gone after all.
  void refund(std::size_t rows) { free_at_ -= time_for(rows); }

 private:
  [[nodiscard]] Duration time_for(std::size_t rows) const;

  std::optional<std::uint64_t> configured_rate_;
  std::optional<std::uint64_t> replay_rate_;
  std::size_t consumers_ = 1;
  TimePoint free_at_;
};

/// How long one transaction kept its client waiting.
struct Timing {
  std::size_t rows = 0;
  Duration write{};
  std::size_t requests = 1;  ///< The round trips in `write`.
  Duration commit{};
  bool at_most = false;  ///< The write may have ended well before its reply was read.
};

/// Sizes batches so that their rows cost the destination less than a target time, and rests between
/// them while they do not. Daemons that share a destination all see it slow down, and all yield.
///
/// Distance and a slow disk cost the same for any batch, so smaller ones would only make them
/// worse. That fixed cost is what a batch of one row takes, and such a batch is sent when it
/// matters.
class Pacer {
 public:
  static constexpr std::size_t kFewestRows = 10;
  static constexpr std::size_t kMostRows = 16'000;

  /// `timeout` is how long the destination may take to answer.
  Pacer(Duration target, Duration timeout) : target_(target), timeout_(timeout) {}

  [[nodiscard]] std::size_t batch_rows() const { return std::min(rows_, safe_rows_); }
  /// Whether the next batch is to be of one row.
  [[nodiscard]] bool measuring() const { return unjudged_.has_value(); }
  /// Whether the next batch is to be timed exactly, with no other work beside it.
  [[nodiscard]] bool wants_exact_time() const { return measuring() || unsure_; }
  /// The most rows that may be sent for any purpose, going by the last time-out.
  [[nodiscard]] std::size_t safe_rows() const { return safe_rows_; }
  [[nodiscard]] Duration rest() const { return rest_; }
  /// The time of the last transaction that called for a rest.
  [[nodiscard]] Duration last_slow() const { return last_slow_; }

  void observe(const Timing& timing);
  /// A batch got no answer in time, perhaps because of its size.
  void timed_out();
  /// Rows were refused in good time, and more of them might show why.
  void allow_more() { safe_rows_ = std::min(4 * safe_rows_, kUnlimited); }
  /// After an outage, the destination's caches are cold and nothing is known of it.
  void start_over() { rows_ = std::min(rows_, kFirstRows); }

 private:
  static constexpr std::size_t kFirstRows = 250;
  static constexpr std::size_t kUnlimited = 1'000'000;
  static constexpr std::size_t kBatchesPerMeasurement = 16;

  [[nodiscard]] Duration cost_of_rows(const Timing& timing) const;
  void judge(const Timing& timing);

  Duration target_;
  Duration timeout_;
  std::size_t rows_ = kFirstRows;
  std::size_t safe_rows_ = kUnlimited;
  Duration request_cost_{};
  Duration commit_cost_{};
  std::size_t since_measured_ = kBatchesPerMeasurement;  ///< In batches.
  std::optional<Timing> unjudged_;                       ///< Until the fixed cost is known.
  bool unsure_ = false;                                  ///< The last batch may have been slow.
  Duration rest_{};
  Duration last_slow_{};
};

}  // namespace weeklyd::deliver
