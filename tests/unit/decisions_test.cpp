// The consumer's decisions, apart from any server.

#include <gmock/gmock.h>

#include "core/threads.h"
#include "deliver/refusals/splitter.h"
#include "deliver/refusals/verdict.h"
#include "service/backlog/estimates.h"
#include "service/monitor/metrics.h"

namespace weeklyd::test {
namespace {

/// One letter per row: '.' accepted, 'R' a bad row, '?' an unclear error.
deliver::Attempt attempt_of(const std::string& rows) {
  deliver::Attempt attempt{.rows = rows.size()};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows[row] == '.') continue;
    attempt.refusals.push_back(
        {row, Error(rows[row] == 'R' ? ErrorClass::Row : ErrorClass::Unclear, "no")});
  }
  return attempt;
}

/// The row at which delivery must stop, or -1.
int stops_at(const std::string& rows, const deliver::RefusalHistory& history = {},
             bool other_keys = true) {
  const auto obstacle = judge(attempt_of(rows), &history,
                              [&](std::size_t, const deliver::Refusal&) { return other_keys; });
  return obstacle ? static_cast<int>(obstacle->row) : -1;
}

TEST(Verdict, BadRowsDelayNobody) { EXPECT_EQ(stops_at("R..RR.R"), -1); }

TEST(Verdict, AnUnclearErrorNeedsALaterRowOfAnotherKey) {
  EXPECT_EQ(stops_at(".?."), -1);
  EXPECT_EQ(stops_at("..?"), 2);
  EXPECT_EQ(stops_at("?.?R"), 2);
  EXPECT_EQ(stops_at(".?.", {}, false), 1);
}

TEST(Verdict, FiveHundredOfAThousandPassAndOneMoreDoesNot) {
  const std::string half(500, 'R');
  EXPECT_EQ(stops_at("..." + half), -1);
  EXPECT_EQ(stops_at("..." + half + std::string(499, '.') + 'R'), 3);
  EXPECT_EQ(stops_at("..." + half + std::string(500, '.') + 'R'), -1);
}

TEST(Verdict, AFloodIsSeenAcrossBatchesAndIsForgotten) {
  deliver::RefusalHistory history;
  for (int batch = 0; batch < 500; ++batch) history.record(attempt_of("R"));
  EXPECT_EQ(stops_at("..R", history), 2);
  history.record(attempt_of(std::string(500, '.')));
  EXPECT_EQ(stops_at("R", history), -1);
}

/// How many statements it takes if every hundredth row is bad. `hint` is given the bad row's place.
std::size_t statements_for_40_bad_rows(const std::function<std::size_t(std::size_t)>& hint) {
  constexpr std::size_t kRows = 4000;
  deliver::Splitter splitter(kRows);
  std::size_t found = 0;
  std::size_t statements = 0;
  for (std::size_t row = 0; row < kRows; ++statements) {
    const std::size_t count = std::min(splitter.next(), kRows - row);
    if (row % 100 + count < 100) {
      splitter.accepted(count);
      row += count;
      continue;
    }
    splitter.refused(count, hint(100 - row % 100));
    found += count == 1 ? 1 : 0;
    row += count == 1 ? 1 : 0;
  }
  EXPECT_EQ(found, 40);
  return statements;
}

TEST(Splitter, FindsEachBadRowInFewStatementsWhateverItIsTold) {
  EXPECT_LT(statements_for_40_bad_rows([](std::size_t) { return 0; }), 40 * 12);
  EXPECT_LE(statements_for_40_bad_rows([](std::size_t place) { return place; }), 40 * 6);
  EXPECT_LT(statements_for_40_bad_rows([](std::size_t) { return 1; }), 40 * 14);
  EXPECT_LT(statements_for_40_bad_rows([](std::size_t place) { return place + 1; }), 40 * 14);
}

TEST(FirstSeen, FollowsTheOldestRowThroughADrain) {
  service::FirstSeen seen;
  const TimePoint start = Clock::now();
  EXPECT_EQ(seen.age({start, 10, 0, 0, "a"}), 0s);
  EXPECT_EQ(seen.age({start + 5s, 30, 0, 0, "a"}), 5s);
  EXPECT_EQ(seen.age({start + 6s, 21, 9, 9, "j"}), 6s);
  EXPECT_EQ(seen.age({start + 7s, 20, 10, 10, "k"}), 2s);
  EXPECT_EQ(seen.age({start + 8s, 0, 30, 30, ""}), 0s);
}

TEST(FirstSeen, StartsOverWhenSomebodyElseTakesRows) {
  service::FirstSeen seen;
  const TimePoint start = Clock::now();
  seen.age({start, 10, 0, 0, "a"});
  EXPECT_EQ(seen.age({start + 5s, 10, 0, 0, "k"}), 0s);
}

TEST(Health, AThreadThatStopsBeatingIsAnAilmentAndAHoldIsNot) {
  const Heartbeat heartbeat(30s);
  EXPECT_TRUE(heartbeat.alive(Clock::now() + 60s));
  EXPECT_FALSE(heartbeat.alive(Clock::now() + 120s));
  EXPECT_EQ(monitor::ailment({{{.queue = "s/q", .state = deliver::State::Holding}}, {}}),
            std::nullopt);
  EXPECT_THAT(monitor::ailment({{{.queue = "s/q", .alive = false}}, {}}).value_or(""),
              ::testing::HasSubstr("s/q"));
}

TEST(ErrorClasses, HighNumbersDependOnTheServer) {
  EXPECT_EQ(classify(4025, Flavour::MariaDb), ErrorClass::Row);
  EXPECT_EQ(classify(4025, Flavour::MySql), ErrorClass::Unclear);
  EXPECT_EQ(classify(4031, Flavour::MySql), ErrorClass::Connection);
  EXPECT_EQ(classify(3819, Flavour::MariaDb), ErrorClass::Unclear);
}

}  // namespace
}  // namespace weeklyd::test
