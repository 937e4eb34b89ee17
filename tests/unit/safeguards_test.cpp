// What the safeguards cost when their fault lasts, on a simulated clock.

#include <gmock/gmock.h>

#include "core/units.h"
#include "deliver/journal/limits.h"
#include "deliver/letters/waiting.h"
#include "mysql/client/handshakes.h"

namespace weeklyd::test {
namespace {

using deliver::Room;

TEST(Handshakes, StartAtSecondsAndStayUnderFiftyInThreeDays) {
  EXPECT_LE(mysql::handshake_pause(0), 2s);
  unsigned tries = 4;  // As many as may be under way when the fault begins.
  for (Duration time{}; time < 72h; ++tries) time += mysql::handshake_pause(tries - 4);
  EXPECT_LE(tries, 50);
}

TEST(Room, MinFreeIsTheSmallerOfAGibibyteAndATenthOfTheDisk) {
  EXPECT_EQ(deliver::min_free({}, {.capacity = 1000 * kMiB, .free = 0, .available = 0}),
            100 * kMiB);
  EXPECT_EQ(deliver::min_free({}, {.capacity = 99'000 * kMiB, .free = 0, .available = 0}),
            1024 * kMiB);
}

TEST(Room, EndsBeforeTheFilesNextGrowthCouldPassMinFree) {
  const auto with = [](std::uint64_t free, std::uint64_t min_free) {
    return deliver::room_on({1000 * kMiB, free * kMiB, free * kMiB}, {.min_free = min_free * kMiB},
                            kMiB);
  };
  EXPECT_EQ(with(200, 100), Room::Plenty);
  EXPECT_EQ(with(110, 100), Room::Short);
  EXPECT_EQ(with(104, 100), Room::None);
  EXPECT_EQ(with(3, 0), Room::None);
}

TEST(Room, AServerThatNeverFreesWhatIsTrimmedCostsOnlyAFewMebibytesOfEntries) {
  deliver::JournalFile file{.free = 0, .live = 500 * kMiB, .credit = 0};
  for (int batch = 0; batch < 1000; ++batch) {
    const std::uint64_t trimmed = file.to_trim(kMiB);
    file.live -= trimmed;
    file.credit += trimmed;
    ASSERT_FALSE(file.fits(kMiB));
  }
  EXPECT_THAT(file.credit, ::testing::AllOf(::testing::Gt(0), ::testing::Lt(16 * kMiB)));
  EXPECT_EQ((deliver::JournalFile{.free = 0, .live = 5 * kMiB, .credit = 0}.to_trim(kMiB)), 0);
}

TEST(WaitingLetters, OneIsTriedSoonAndThenEverMoreRarelyForAnHour) {
  deliver::WaitingLetters letters;
  const TimePoint start(1h);
  letters.add({{{{"key"}}}, {true, 7}}, start, start);
  std::vector<Duration> tries;
  TimePoint now = start;
  for (; letters.expired(std::nullopt, 1).empty(); now += 100ms) {
    if (!letters.take_due(now, 10).empty()) tries.push_back(now - start);
  }
  EXPECT_GE(tries.back(), 1h);
  EXPECT_LE(tries.back(), 1h + 1min);
  EXPECT_LT(tries.size(), 100);
  EXPECT_LT(*std::ranges::upper_bound(tries, 10s), 13s);
  EXPECT_THAT(letters.expired(start + 2min, 1), ::testing::IsEmpty());
}

TEST(WaitingLetters, OneThatGrewOldDuringAPauseIsTriedBeforeItIsGivenUp) {
  deliver::WaitingLetters letters;
  const TimePoint now(5h);
  letters.add({{{{"key"}}}, {true, 7}}, now - 2h, now);
  EXPECT_EQ(letters.take_due(now, 1).size(), 1);
  EXPECT_THAT(letters.expired(std::nullopt, 1), ::testing::IsEmpty());
  EXPECT_EQ(letters.take_due(now + 5s, 1).size(), 1);
  EXPECT_EQ(letters.expired(std::nullopt, 1).size(), 1);
}

TEST(WaitingLetters, EachGetsItsTurnWhenOnlyAFewCanBeTried) {
  deliver::WaitingLetters letters;
  TimePoint now(1h);
  for (const std::uint64_t id : {1, 2, 3}) letters.add({{{{"key"}}}, {true, id}}, now, now);
  for (const std::uint64_t id : {3, 2, 1, 3})
    EXPECT_THAT(letters.take_due(now += 1min, 1), ::testing::ElementsAre(id));
}

TEST(ErrorClasses, AnEnginesErrorIsAFullDiskOnlyIfItSaysSo) {
  const auto error = [](const std::string& message) {
    return Error(classify(1030, Flavour::MySql, message), message, {"", 1030, message});
  };
  EXPECT_TRUE(error("Got error 28 from storage engine").is_full());
  EXPECT_FALSE(error("Got error 168 from storage engine").is_full());
  EXPECT_EQ(error("Got error 168 from storage engine").kind(), ErrorClass::NeedsPerson);
  EXPECT_EQ(error("Got error 139 from storage engine").kind(), ErrorClass::Unclear);
}

}  // namespace
}  // namespace weeklyd::test
