#include "deliver/pacing/pace.h"

#include <limits>
#include <utility>

namespace weeklyd::deliver {

void RateCap::configure(std::optional<std::uint64_t> rate, std::size_t consumers) {
  configured_rate_ = rate;
  consumers_ = consumers;
}

std::optional<std::uint64_t> RateCap::rate() const {
  if (configured_rate_ && replay_rate_) return std::min(configured_rate_, replay_rate_);
  return configured_rate_ ? configured_rate_ : replay_rate_;
}

std::size_t RateCap::batch_rows() const {
  const auto cap = rate();
  return cap ? std::max<std::size_t>(*cap / 20 / consumers_, 1)
             : std::numeric_limits<std::size_t>::max();
}

TimePoint RateCap::book(std::size_t rows, TimePoint now) {
  if (!rate()) return now;
  // A little lateness, such as the time to read a window, may be caught up.
  constexpr auto kCredit = 100ms;
  const TimePoint start = std::max(free_at_, now - kCredit);
  free_at_ = start + time_for(rows);
  return start;
}

Duration RateCap::time_for(std::size_t rows) const {
  const auto cap = rate();
  return cap ? from_seconds(static_cast<double>(rows) / static_cast<double>(*cap)) : Duration();
}

void Pacer::observe(const Timing& timing) {
  // An upper bound can show that a batch was quick, but not that it was slow.
  unsure_ = timing.at_most && (timing.rows <= 2 * kFewestRows || cost_of_rows(timing) > target_);
  if (unsure_) return;
  const Duration request = timing.write / std::max<std::size_t>(timing.requests, 1);
  if (request < timeout_ / 4 && timing.rows >= safe_rows_) allow_more();
  if (timing.rows <= 1) {
    request_cost_ = request;
    commit_cost_ = timing.commit;
    since_measured_ = 0;
    return judge(std::exchange(unjudged_, std::nullopt).value_or(timing));
  }
  request_cost_ = std::min(request_cost_, request);
  commit_cost_ = std::min(commit_cost_, timing.commit);

  const Duration cost = cost_of_rows(timing);
  // The more there is to lose by a wrong figure, the sooner it is measured again.
  const bool slow = cost > target_ || (rest_ > Duration() && cost > target_ / 2);
  const bool held_small = cost > target_ / 2 && timing.rows < kMostRows / 4;
  if (!unjudged_ && (slow || held_small) &&
      since_measured_ >= (slow ? 2 : kBatchesPerMeasurement)) {
    unjudged_ = timing;
    return;
  }
  unjudged_.reset();
  ++since_measured_;
  judge(timing);
}

void Pacer::timed_out() {
  safe_rows_ =
      batch_rows() > kFewestRows ? kFewestRows : std::max<std::size_t>(batch_rows() / 4, 1);
}

Duration Pacer::cost_of_rows(const Timing& timing) const {
  const Duration fixed = request_cost_ * static_cast<Duration::rep>(timing.requests) + commit_cost_;
  return std::max<Duration>(timing.write + timing.commit - fixed, 1us);
}

void Pacer::judge(const Timing& timing) {
  const Duration cost = cost_of_rows(timing);
  // The rows that would take seven tenths of the target, at the speed just seen.
  const auto fitting = static_cast<std::size_t>(
      std::min(static_cast<double>(timing.rows) * 0.7 * to_seconds(target_) / to_seconds(cost),
               static_cast<double>(kMostRows)));
  constexpr Duration kLongestRest = 2s;
  const bool slow = cost > target_ || (fitting < kFewestRows && timing.rows >= kFewestRows);
  if (slow) {
    rows_ = std::max(std::min(rows_, fitting), kFewestRows);
    rest_ = std::min({std::max({2 * rest_, cost - target_, cost / 4}), 4 * cost, kLongestRest});
  } else {
    // To stay just under the target would make every little delay a slow batch, and a rest.
    const bool close = cost > target_ * 4 / 5 && fitting >= kMostRows / 4;
    rows_ = close ? fitting : std::max(rows_, std::min(fitting, 4 * timing.rows));
    rest_ = rest_ < 5ms ? Duration() : rest_ / (cost < target_ / 2 ? 4 : 2);
  }
  // No network or disk is this slow unless it is struggling.
  const Duration wait = std::max(request_cost_, commit_cost_);
  const bool struggling = wait > std::max<Duration>(target_, 300ms);
  if (struggling) rest_ = std::max(rest_, std::min(wait, kLongestRest));
  if (slow || struggling) last_slow_ = timing.write + timing.commit;
}

}  // namespace weeklyd::deliver
