// Pacing, on a simulated clock.

#include "drain/pacing/pace.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>

#include "drain/pacing/replicas.h"

namespace weeklyd::test {
namespace {

TEST(RateCap, HoldsWithinFivePercentOverAnyFiveSecondsAndMakesUpForNoOutage) {
  EXPECT_TRUE(rc::check([] {
    const auto rate = *rc::gen::inRange<std::uint64_t>(60, 200'000);
    const auto consumers = *rc::gen::inRange<std::size_t>(1, 4);
    drain::RateCap cap;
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
  drain::RateCap cap;
  cap.set_replay_rate(500);
  EXPECT_EQ(cap.rate(), 500);
  cap.configure(100, 1);
  EXPECT_EQ(cap.rate(), 100);
}

TEST(Pacer, ShrinksAndRestsWhileCommitsAreSlowAndRecovers) {
  drain::Pacer pacer(100ms);
  const auto run = [&](Duration fixed, Duration per_row) {
    for (int batch = 0; batch < 30; ++batch)
      pacer.observe(pacer.batch_rows(), fixed + per_row * pacer.batch_rows());
  };
  run(1ms, 5us);
  EXPECT_EQ(pacer.batch_rows(), drain::Pacer::kMostRows);
  run(1ms, 1ms);
  EXPECT_THAT(pacer.batch_rows(), ::testing::AllOf(::testing::Ge(50), ::testing::Le(99)));
  run(400ms, 5us);
  EXPECT_EQ(pacer.batch_rows(), drain::Pacer::kFewestRows);
  EXPECT_GT(pacer.rest(), 1s);
  run(1ms, 5us);
  EXPECT_EQ(pacer.batch_rows(), drain::Pacer::kMostRows);
  EXPECT_EQ(pacer.rest(), 0s);
}

TEST(Replicas, OneThatHangsIsTroubleAndOneThatWasPromotedIsNot) {
  const TimePoint now = Clock::now();
  const auto reason = [now](const db::Probe& probe) {
    const std::optional<db::Probe> probes[] = {probe};
    return drain::replica_trouble({.name = "r"}, probes, 5s, "primary", now)
        .value_or(drain::ReplicaTrouble{"none", true})
        .reason;
  };
  EXPECT_EQ(reason({.replication = {true, 5s}, .at = now}), "none");
  EXPECT_EQ(reason({.replication = {true, 0s}, .at = now - 8s}), "replica r does not answer");
  EXPECT_EQ(reason({.at = now}), "replica r replicates from nothing");
  EXPECT_EQ(reason({.place = "primary", .at = now}), "none");
}

}  // namespace
}  // namespace weeklyd::test
