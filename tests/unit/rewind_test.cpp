// The rewind's decisions, by name.

#include "deliver/journal/rewind.h"

#include <gmock/gmock.h>

#include <map>

#include "core/units.h"
#include "deliver/journal/limits.h"

namespace weeklyd::test {
namespace {

using deliver::Checkpoint;
using deliver::Decision;
using deliver::Entry;

UnixTime at(long seconds) { return UnixTime(std::chrono::seconds(seconds)); }

/// Entries 1 to 5 with tokens "t1" to "t5", of which the first two are trimmed.
class Decide : public ::testing::Test {
 protected:
  static Entry entry(std::uint64_t seq) {
    return {seq,       "t" + std::to_string(seq),        seq == 4 ? "crashed" : "",
            false,     at(static_cast<long>(seq) * 100), seq,
            seq * 1000};
  }
  Decision on(std::optional<Checkpoint> own, std::optional<Checkpoint> former = {}) {
    const auto find = [this](std::uint64_t seq) {
      return seq <= 5 && seq != lost ? std::optional(entry(seq)) : std::nullopt;
    };
    return deliver::decide({state, entry(5), find, {}, doubted},
                           {std::move(own), std::move(former)});
  }
  std::uint64_t trims(config::Journal limits, long now) {
    const std::vector<Entry> oldest = {entry(3), entry(4), entry(5)};
    const Entry* last = deliver::last_to_trim(oldest, state, entry(5), limits, at(now));
    return last == nullptr ? 0 : last->seq;
  }

  deliver::JournalState state{.trimmed = entry(2)};
  std::string doubted;
  std::uint64_t lost = 0;  ///< An entry that somebody has removed.
};

TEST_F(Decide, ARestartOrACrashBeforeTheEntryIsNoRewind) {
  for (const Checkpoint& checkpoint : {Checkpoint{5, "t5", "t4"}, Checkpoint{6, "new", "t5"}}) {
    const Decision decision = on(checkpoint);
    EXPECT_FALSE(decision.cursor || decision.fork_at || decision.gap);
  }
}

TEST_F(Decide, ABackupFromTheMomentOfACrashSharesOnlyTheEntryBefore) {
  EXPECT_EQ(on(Checkpoint{4, "t4", "t3"}).cursor, 4);
  EXPECT_EQ(on(Checkpoint{4, "crashed", "t3"}).cursor, 3);
  EXPECT_FALSE(on(Checkpoint{4, "crashed", "t3"}).fork_at);
}

TEST_F(Decide, ARewindThatIsWithinTheEntryAfterALostOneGoesOn) {
  lost = 4;
  state.cursor = 3;
  const Decision decision = on(deliver::checkpoint_within(entry(3), entry(5), 1));
  EXPECT_FALSE(decision.fork_at);
  EXPECT_EQ(decision.cursor, 3);
}

TEST_F(Decide, ADumpThatIsAheadOfARewindDoesNotRaiseTheCursor) {
  state.cursor = 3;
  EXPECT_EQ(on(Checkpoint{5, "t5", "t4"}).cursor, 3);
  EXPECT_EQ(on(Checkpoint{2, "t2", "t1"}).cursor, 2);
}

TEST_F(Decide, WhatIsTrimmedIsAGapUntilADumpFillsIt) {
  const Decision blank = on(std::nullopt);
  EXPECT_EQ(blank.cursor, 2);
  ASSERT_TRUE(blank.gap);
  EXPECT_EQ(blank.gap->describe(), "from the beginning to 1970-01-01 00:03:20 UTC");
  state.gap = blank.gap;
  EXPECT_FALSE(on(Checkpoint{.seq = 3, .token = "t3", .incomplete = true}).gap_healed);
  EXPECT_TRUE(on(Checkpoint{3, "t3"}).gap_healed);
  EXPECT_EQ(on(Checkpoint{1, "t1", "", at(100)}).gap.value_or(deliver::Gap()).from, at(100));
}

TEST_F(Decide, ACheckpointFromAnotherHistoryIsAFork) {
  const Decision ahead = on(Checkpoint{9, "x", "y"});
  EXPECT_EQ(ahead.fork_at, 5);
  EXPECT_FALSE(ahead.cursor);
  const Decision first_sight = on(Checkpoint{5, "twin", "t4"});
  EXPECT_EQ(first_sight.cursor, 4);
  EXPECT_FALSE(first_sight.fork_at);
  doubted = first_sight.doubted.value_or("");
  EXPECT_EQ(on(Checkpoint{5, "twin", "t4"}).fork_at, 4);
  EXPECT_EQ(on(Checkpoint{5, "x", "y"}).cursor, 2);
  EXPECT_EQ(on(Checkpoint{6, "x", "y"}).cursor, 2);

  state.forked_at = 4;
  EXPECT_EQ(on(std::nullopt, Checkpoint{9, "x", "y"}).cursor, 4);
  EXPECT_EQ(on(std::nullopt, Checkpoint{3, "t3", "t2"}).cursor, 3);
  EXPECT_FALSE(on(std::nullopt, Checkpoint{9, "x", "y"}).fork_at);
}

TEST_F(Decide, AgeTrimsOnlyInQuietTimesAndSizeAlways) {
  EXPECT_EQ(trims({.keep = 150s}, 600), 4);
  state.troubled_at = at(500);
  EXPECT_EQ(trims({.keep = 150s}, 600), 0);
  EXPECT_EQ(trims({.keep = 150s}, 700), 5);
  state.cursor = 2;
  EXPECT_EQ(trims({.keep = 150s}, 700), 0);
  EXPECT_EQ(trims({.keep = 150s, .max_size = 2500}, 700), 3);
}

TEST(Times, AreReadAsPeopleTypeThem) {
  for (const char* text : {"2027-01-01 00:00:00 UTC", "2027-01-01T09:00+09:00",
                           "2027-01-01T00:00:00Z", "2026-12-31 19:00 -0500"}) {
    EXPECT_EQ(parse_time(text), at(1798761600)) << text;
  }
  for (const char* text :
       {"2027-02-30", "01/02/2027", "2027-01-01 25:00", "2027-01-01 03", "27-01-01", "yesterday"}) {
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace weeklyd::test
