// Pacing, on a simulated clock.

#include "deliver/pacing/pace.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>

#include "deliver/pacing/throttle.h"

namespace weeklyd::test {
namespace {

TEST(RateCap, HoldsWithinFivePercentOverAnyFiveSecondsAndMakesUpForNoOutage) {
  EXPECT_TRUE(rc::check([] {
    const auto rate = *rc::gen::inRange<std::uint64_t>(60, 200'000);
    const auto consumers = *rc::gen::inRange<std::size_t>(1, 4);
    deliver::RateCap cap;
    cap.configure(rate, consumers);
    std::vector<TimePoint> free(consumers, TimePoint(1h));
    std::vector<TimePoint> commits;
    const TimePoint outage(1h + 12s);
    const TimePoint recovery = outage + 60s;
    while (commits.empty() || commits.back() < recovery + 12s) {
      TimePoint& now = *std::ranges::min_element(free);
      now = std::max(now, cap.book(cap.batch_rows(), now)) + 1ms * *rc::gen::inRange(0, 30);
      if (now > outage && now < recovery) now = recovery;
      commits.push_back(now);
    }
    std::ranges::sort(commits);
    for (auto first = commits.begin(); *first < recovery + 6s; ++first) {
      const auto batches =
          static_cast<double>(std::lower_bound(first, commits.end(), *first + 5s) - first);
      const double share =
          batches * static_cast<double>(cap.batch_rows()) / (5.0 * static_cast<double>(rate));
      RC_ASSERT(share <= 1.05);
      RC_ASSERT(share >= 0.95 || (*first + 5s > outage && *first < recovery));
    }
  }));
}

TEST(RateCap, AReplayCanOnlyLowerIt) {
  deliver::RateCap cap;
  cap.set_replay_rate(500);
  EXPECT_EQ(cap.rate(), 500);
  cap.configure(100, 1);
  EXPECT_EQ(cap.rate(), 100);
}

/// A destination, and a consumer that paces a backlog into it.
class Pacer : public ::testing::Test {
 protected:
  struct Costs {
    Duration request = 1ms;
    Duration commit = 1ms;
    Duration row = 4us;
  };

  /// Returns the rows per second.
  double run(Costs costs, Duration length) {
    Duration spent{};
    std::size_t rows = 0;
    while (spent < length) {
      const std::size_t batch = pacer.measuring() ? 1 : pacer.batch_rows();
      const Duration write = costs.request + costs.row * batch;
      if (write > timeout) {
        pacer.timed_out();
        spent += timeout;
        continue;
      }
      pacer.observe({batch, write, 1, costs.request + costs.commit});
      spent += write + 2 * costs.request + costs.commit + pacer.rest();
      rows += batch;
    }
    return static_cast<double>(rows) / to_seconds(spent);
  }

  Duration timeout = 30s;
  deliver::Pacer pacer{100ms, timeout};
};

TEST_F(Pacer, ShrinksAndRestsWhileRowsAreCostlyAndRecovers) {
  run({}, 1s);
  EXPECT_EQ(pacer.batch_rows(), deliver::Pacer::kMostRows);
  run({.row = 1ms}, 30s);
  EXPECT_THAT(pacer.batch_rows(), ::testing::AllOf(::testing::Ge(50), ::testing::Le(99)));
  run({.row = 40ms}, 30s);
  EXPECT_EQ(pacer.batch_rows(), deliver::Pacer::kFewestRows);
  EXPECT_GT(pacer.rest(), 1s);
  run({}, 5s);
  EXPECT_EQ(pacer.batch_rows(), deliver::Pacer::kMostRows);
  EXPECT_EQ(pacer.rest(), 0s);
}

TEST_F(Pacer, TakesNeitherDistanceNorASlowDiskForLoadAndIsBackSoonAfterAStall) {
  for (Duration delay = 10ms; delay <= 120ms; delay += 1ms) {
    for (const Costs costs : {Costs{.request = delay}, Costs{.commit = delay}}) {
      SCOPED_TRACE(delay / 1ms);
      pacer = {100ms, timeout};
      run(costs, 5s);
      EXPECT_GT(run(costs, 5s), 10'000);
      for (const Costs stall : {Costs{.request = 8s}, Costs{.commit = 8s}, Costs{.row = 2ms}}) {
        run(stall, 20s);
        run(costs, 10s);
        EXPECT_GT(run(costs, 2s), 10'000);
      }
    }
  }
}

TEST_F(Pacer, BacksAwayFromTheTargetBeforeItHasToRest) {
  run({}, 1s);
  run({.row = 6us}, 1s);
  EXPECT_THAT(pacer.batch_rows(), ::testing::AllOf(::testing::Ge(11'000), ::testing::Le(12'000)));
  EXPECT_EQ(pacer.rest(), 0s);
}

TEST_F(Pacer, TakesAnUpperBoundForQuickButNeverForSlow) {
  pacer.observe({.rows = 250, .write = 1ms, .at_most = true});
  EXPECT_EQ(pacer.batch_rows(), 1000);
  EXPECT_FALSE(pacer.wants_exact_time());
  pacer.observe({.rows = 1000, .write = 5s, .at_most = true});
  EXPECT_EQ(pacer.batch_rows(), 1000);
  EXPECT_EQ(pacer.rest(), Duration());
  EXPECT_TRUE(pacer.wants_exact_time());
}

TEST_F(Pacer, RestsForAServerThatIsSlowToCommitAnything) {
  run({.commit = 600ms}, 20s);
  EXPECT_GE(pacer.rest(), 600ms);
}

TEST_F(Pacer, ShrinksABatchThatTimesOutUntilItDoesNot) {
  pacer = {100ms, timeout = 1s};
  run({}, 1s);
  EXPECT_GT(run({.row = 130ms}, 60s), 1);
  EXPECT_LT(pacer.batch_rows(), 8);
  run({}, 5s);
  EXPECT_EQ(pacer.batch_rows(), deliver::Pacer::kMostRows);
}

TEST(Replicas, OneThatHangsIsTroubleAndOneThatWasPromotedIsNot) {
  const TimePoint now = Clock::now();
  const auto reason = [now](const deliver::Probe& probe) {
    const std::optional<deliver::Probe> probes[] = {probe};
    return deliver::replica_trouble({.name = "r"}, probes, 5s, "primary", now)
        .value_or(deliver::ReplicaTrouble{"none", true})
        .reason;
  };
  EXPECT_EQ(reason({.replication = {true, 5s}, .at = now}), "none");
  EXPECT_EQ(reason({.replication = {true, 0s}, .at = now - 8s}), "replica r does not answer");
  EXPECT_EQ(reason({.at = now}), "replica r replicates from nothing");
  EXPECT_EQ(reason({.place = "primary", .at = now}), "none");
}

}  // namespace
}  // namespace weeklyd::test
