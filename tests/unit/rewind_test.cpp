// The rewind's decisions: by name, and against a model under random crashes and restores.

#include "deliver/journal/rewind.h"

#include <gmock/gmock.h>

#include <map>
#include <random>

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
    const auto find = [](std::uint64_t seq) {
      return seq <= 5 ? std::optional(entry(seq)) : std::nullopt;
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

using Row = std::pair<int, int>;  // A key and its value. There is no version, so order matters.

struct Database {
  std::map<int, int> table;
  std::map<std::string, Checkpoint> checkpoints;
};

/// A queue host and its daemon, which may die between any two durable steps.
class Host {
 public:
  Host(Database& database, std::mt19937& random) : database_(&database), random_(&random) {}

  void step(bool may_crash) {
    const auto crashes = [&] { return may_crash && (*random_)() % 8 == 0 && !(open_ = false); };
    if (!open_ || token_of(found(state.identity)) != token_of(current_)) return open(crashes);
    if (state.cursor) return rewind(crashes);
    if (queue.empty()) return;
    const std::vector<Row> batch(
        queue.begin(),
        queue.begin() + 1 +
            static_cast<long>((*random_)() % std::min<std::size_t>(queue.size(), 4)));
    const std::string replaced = token_of(current_);
    const Checkpoint next =
        deliver::checkpoint_after(entry(head()), std::to_string((*random_)()) + '.', {});
    commit(batch, next);
    if (crashes()) return;
    journal.emplace_back(Entry{next.seq, next.token, replaced}, batch);
    if (crashes()) return;
    queue.erase(queue.begin(), queue.begin() + std::ssize(batch));
  }

  std::vector<Row> queue;
  std::vector<std::pair<Entry, std::vector<Row>>> journal;
  deliver::JournalState state{.identity = "first"};
  int rewinds = 0;

 private:
  static std::string token_of(const std::optional<Checkpoint>& checkpoint) {
    return checkpoint ? checkpoint->token : "";
  }
  [[nodiscard]] std::uint64_t head() const { return journal.size(); }
  [[nodiscard]] Entry entry(std::uint64_t seq) const {
    return seq == 0 ? Entry() : journal.at(seq - 1).first;
  }
  [[nodiscard]] std::optional<Checkpoint> found(const std::string& identity) const {
    const auto row = database_->checkpoints.find(identity);
    return row == database_->checkpoints.end() ? std::nullopt : std::optional(row->second);
  }

  void open(const std::function<bool()>& crashes) {
    const auto find = [this](std::uint64_t seq) {
      return seq <= head() ? std::optional(entry(seq)) : std::nullopt;
    };
    const Decision decision =
        deliver::decide({state, entry(head()), find, {}, doubted_},
                        {found(state.identity), found(state.former_identity)});
    doubted_ = decision.doubted.value_or(doubted_);
    rewinds += decision.cursor != state.cursor ? 1 : 0;
    state.cursor = decision.cursor;
    open_ = false;
    if (crashes()) return;
    if (decision.fork_at) {
      state.former_identity = std::exchange(state.identity, std::to_string((*random_)()));
      state.forked_at = *decision.fork_at;
    }
    current_ = found(state.identity);
    part_ = 0;
    open_ = true;
  }

  /// One row at a time, so that most batches end inside an entry.
  void rewind(const std::function<bool()>& crashes) {
    const std::uint64_t cursor = state.cursor.value_or(0);
    const auto& [next, rows] = journal.at(cursor);
    const Row row = rows.at(part_++);
    const bool whole = part_ == rows.size();
    commit({row}, deliver::checkpoint_within(entry(cursor), next,
                                             whole ? std::nullopt : std::optional(part_)));
    if (crashes() || !whole) return;
    part_ = 0;
    state.cursor = next.seq == head() ? std::nullopt : std::optional(next.seq);
  }

  void commit(const std::vector<Row>& rows, const Checkpoint& checkpoint) {
    for (const auto& [key, value] : rows) database_->table[key] = value;
    current_ = database_->checkpoints[state.identity] = checkpoint;
  }

  Database* database_;
  std::mt19937* random_;
  std::string doubted_;
  bool open_ = false;
  std::optional<Checkpoint> current_;
  std::size_t part_ = 0;
};

/// Returns the rewinds that it took. Each host has keys of its own, as producers must see to.
int simulate(unsigned seed, bool restores, bool clones) {
  std::mt19937 random(seed);
  Database database;
  std::vector<Database> backups(1);  // The first is a blank server.
  std::optional<Database> loading;   // A dump whose checkpoints have yet to follow its rows.
  std::vector<Host> hosts(1, Host(database, random));
  std::map<int, int> model;
  for (int time = 0; time < 400; ++time) {
    const std::size_t host = random() % hosts.size();
    const auto dice = random() % 100;
    if (dice < 25) {
      const int key = static_cast<int>(100 * (hosts.size() * 2 + host) + random() % 6);
      hosts[host].queue.emplace_back(key, model[key] = time);
    } else if (dice < 90) {
      hosts[host].step(true);
    } else if (loading) {
      database.checkpoints = std::exchange(loading, std::nullopt)->checkpoints;
    } else if (dice < 95) {
      backups.push_back(database);
    } else if (dice < 97 && restores) {
      database = backups[random() % backups.size()];
    } else if (dice < 99 && restores) {
      loading = backups[random() % backups.size()];
      database.table = loading->table;
    } else if (clones && hosts.size() == 1 && hosts[0].queue.empty()) {
      hosts.push_back(hosts[0]);
    }
  }
  if (loading) database.checkpoints = loading->checkpoints;
  int rewinds = 0;
  for (int time = 0; time < 2000; ++time) hosts[random() % hosts.size()].step(false);
  for (const Host& host : hosts) rewinds += host.rewinds;
  EXPECT_EQ(database.table, model) << "seed " << seed;
  return rewinds;
}

TEST(RewindModel, CrashesAloneNeverRewind) {
  for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed)
    EXPECT_EQ(simulate(seed, false, false), 0) << "seed " << seed;
}

TEST(RewindModel, CrashesAndRestoresLoseNothingAndKeepTheOrder) {
  int rewinds = 0;
  for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed)
    rewinds += simulate(seed, true, false);
  EXPECT_GT(rewinds, 2000);
}

TEST(RewindModel, NorDoesACloneBesideThem) {
  for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed) simulate(seed, seed % 2 == 0, true);
}

}  // namespace
}  // namespace weeklyd::test
