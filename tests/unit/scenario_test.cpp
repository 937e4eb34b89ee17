// The shipped consumer on the simulator's servers, in stories that are told step by step.

#include <gmock/gmock.h>

#include "deliver/consumer.h"
#include "deliver/letters/skip.h"
#include "deliver/replay.h"
#include "sim/hosts.h"

namespace weeklyd::test {
namespace {

using deliver::State;
using sim::Call;
using sim::Fault;
using sim::Row;

constexpr int kNever = 1'000'000'000;

class Scenario : public ::testing::Test, sim::Observer {
 protected:
  Scenario() {
    pipeline.from = {{{queue.config, "q"}}};
    pipeline.columns.versioned = false;
    pipeline.to = {server("weekly"), {{"weekly", pipeline.columns}}};
    cluster.machines.emplace_back(scheduler, observer(), pipeline.to.server, 0);
    env.on_log = [this](std::string_view line) { log.emplace_back(line); };
  }
  void TearDown() override {
    EXPECT_EQ(scheduler.failure(), "");
    if (HasFailure()) fmt::print("{}", scheduler.trace.last_steps());
    scheduler.kill_all();
  }

  static config::Server server(const std::string& name) {
    return {.name = name, .addresses = {{.socket = name}}};
  }
  sim::Observer& observer() { return *this; }
  sim::DestinationMachine& weekly() { return cluster.machines[0]; }

  std::shared_ptr<deliver::QueueHandle> start(sim::QueueMachine& host) {
    auto made = std::make_shared<deliver::QueueHandle>(
        deliver::QueueStatus(),
        std::make_shared<Guarded<deliver::RateCap>>(deliver::RateCap(pipeline.max_rows_per_second)),
        std::make_shared<Guarded<std::optional<TimePoint>>>());
    scheduler.spawn(host.place, [this, &host, made](sim::Process&) {
      sim::FakeHosts hosts(host, cluster, pipeline);
      deliver::Consumer(env, hosts, pipeline, pipeline.from[0], *made, {}).run();
    });
    return made;
  }

  void enqueue(int id, Row::Fate fate = Row::kGood) {
    queue.data.rows.push_back({id, ++version, false, fate, kNever});
  }
  /// Each as a batch of its own.
  void deliver(std::initializer_list<int> ids) {
    if (!handle) handle = start(queue);
    for (const int id : ids) {
      enqueue(id);
      pass(3s);
      ASSERT_TRUE(queue.data.rows.empty());
    }
  }
  void pass(Duration time) { scheduler.sleep(time); }
  void restore(const sim::DestinationData& backup) {
    weekly().restart({});
    weekly().data = backup;
    pass(10s);
  }
  void refuse(Call call, Duration length, bool after_effect = false) {
    queue.lasting_faults.push_back({Fault::kDenied, call, after_effect, scheduler.now() + length});
  }

  bool has(int id) { return !weekly().data.at(id).gone; }
  std::optional<deliver::Gap> gap() const { return queue.data.state.value().gap; }
  bool gap_covers(UnixTime time) const { return gap() && gap()->from <= time && time <= gap()->to; }
  long lines_with(std::string_view text) const {
    return std::ranges::count_if(log, [&](const std::string& line) { return line.contains(text); });
  }

  sim::Scheduler scheduler{1};
  sim::SimEnv env{scheduler};
  config::Pipeline pipeline;
  sim::QueueMachine queue{scheduler, observer(), server("queue"), 0};
  sim::QueueMachine clone{scheduler, observer(), server("clone"), 0};
  sim::DestinationCluster cluster;
  std::shared_ptr<deliver::QueueHandle> handle;
  std::vector<std::string> log;
  std::size_t rows_committed = 0;
  int version = 0;

 private:
  void committed(const sim::DestinationMachine& /*to*/, const sim::QueueMachine* /*origin*/,
                 const sim::Transaction& transaction) override {
    rows_committed += transaction.rows.size();
  }
};

TEST_F(Scenario, ASkipThatFailsAtAnyStepLosesNoRowAndCanBeRepeated) {
  std::string digest;
  const auto skip = [&] {
    sim::FakeHosts hosts(queue, cluster, pipeline);
    return deliver::skip_row(env, hosts, pipeline, pipeline.from[0], digest).has_value();
  };
  deliver({1});
  enqueue(2, Row::kUnclear);
  pass(5s);
  digest = handle->status.get().row;
  for (const Call step : {Call::kAddLetters, Call::kRemove}) {
    refuse(step, 20s);
    EXPECT_THROW(skip(), std::runtime_error);
    EXPECT_EQ(queue.data.rows.size(), 1);
    pass(30s);
  }
  EXPECT_TRUE(skip());
  EXPECT_FALSE(skip());
  EXPECT_EQ(queue.data.letters.size(), 1);
  deliver({3});
  EXPECT_TRUE(has(3));
}

TEST_F(Scenario, AnAcceptedFloodOfUnclearErrorsStillNeedsOneGoodRow) {
  const auto replay = [&] {
    deliver::Replay running(env, {handle}, {.accept_dead = true});
    while (!running.poll().over) pass(200ms);
    return running.poll();
  };
  for (int id = 1; id <= 2500; ++id) enqueue(id, Row::kUnclear);
  handle = start(queue);
  EXPECT_EQ(replay().dead, 0);
  for (int id = 2501; id <= 2600; ++id) enqueue(id);
  const deliver::ReplayReport report = replay();
  EXPECT_EQ(report.written, 100);
  EXPECT_EQ(report.dead, 2500);
}

TEST_F(Scenario, ARowThatVouchesBeyondASmallBatchIsUsed) {
  pipeline.max_rows_per_second = 40;  // Batches of two.
  enqueue(1, Row::kUnclear);
  for (const int id : {1, 1, 2}) enqueue(id);
  deliver({3});
  EXPECT_EQ(queue.data.letters.size(), 1);
}

TEST_F(Scenario, OldEntriesGoButNotSoonAfterAnOutage) {
  pipeline.journal = {.keep = 1h};
  deliver({1});
  pass(40min);
  deliver({2});
  pass(30min);
  EXPECT_EQ(queue.data.entries.size(), 1);

  weekly().restart(45min);
  pass(100min);
  EXPECT_EQ(queue.data.entries.size(), 1);
  pass(10min);
  EXPECT_EQ(queue.data.entries.size(), 0);
  EXPECT_EQ(lines_with("rewind"), 0);
}

TEST_F(Scenario, AnEntryWhoseErrorCameAfterItsCommitLeavesNoHole) {
  deliver({1});
  refuse(Call::kAppend, 2s, true);
  deliver({2, 3});
  restore({});
  EXPECT_TRUE(has(1) && has(2) && has(3));
  EXPECT_FALSE(gap());
}

TEST_F(Scenario, AHoleIsAGapAgainWhenABackupFromBeforeItHealsAnother) {
  pipeline.journal = {.max_size = 1};
  deliver({1, 2});
  const sim::DestinationData backup = weekly().data;
  refuse(Call::kAppend, 1h);
  const UnixTime in_hole = scheduler.unix_time() + 1s;
  deliver({3});
  restore({});
  ASSERT_EQ(gap().value().from, UnixTime());
  restore(backup);
  EXPECT_TRUE(has(1) && !has(3));
  EXPECT_NE(gap().value().from, UnixTime());
  EXPECT_TRUE(gap_covers(in_hole));
}

TEST_F(Scenario, AServerWhoseGapWasHealedBringsItBackBesideAnother) {
  deliver({1, 2});
  const UnixTime first = queue.data.entries.at(1).entry.written_at;
  const sim::DestinationData whole = weekly().data;
  queue.data.entries.erase(1);
  pass(3s);
  restore({});
  const sim::DestinationData incomplete = weekly().data;
  deliver({3, 4});
  queue.data.entries.at(3).payload = "damaged";
  restore(whole);
  ASSERT_TRUE(gap() && !gap_covers(first));
  restore(incomplete);
  EXPECT_TRUE(!has(1) && gap_covers(first));
}

TEST_F(Scenario, ALetterFromARewindDoesNotUndoARowThatABackupBringsBack) {
  queue.data.rows.push_back({1, ++version, false, Row::kChild, 0});
  deliver({2});
  refuse(Call::kAppend, 2s);
  deliver({1});
  const int newest = version;
  pass(10s);
  const sim::DestinationData backup = weekly().data;
  weekly().parents_lost_until = scheduler.now() + 30s;
  restore({});
  ASSERT_EQ(queue.data.letters.size(), 1);
  pass(2min);
  restore(backup);
  pass(5min);
  EXPECT_EQ(weekly().data.at(1).version, newest);
}

TEST_F(Scenario, ALetterThatHangsHoldsNothingAndArrivesWhenTheDestinationIsWell) {
  queue.data.rows.push_back({1, ++version, false, Row::kChild, 60});
  deliver({2});
  weekly().lasting_faults.push_back({Fault::kHang, Call::kWrite, false, scheduler.now() + 40min});
  pass(39min);
  EXPECT_EQ(lines_with("holding"), 0);
  pass(5min);
  EXPECT_TRUE(has(1));
}

TEST_F(Scenario, EntriesThatARewindLosesStayAGapWhenABackupArrives) {
  deliver({1, 2, 3});
  const sim::DestinationData backup = weekly().data;
  weekly().lasting_faults.push_back({Fault::kDenied, Call::kCommit, false, scheduler.now() + 20s});
  restore({});
  queue.data.entries.erase(1);
  restore(backup);
  pass(20s);
  EXPECT_THAT(gap().value().describe(), ::testing::StartsWith("from the beginning"));
}

TEST_F(Scenario, ALetterForTwoTablesIsLeftToTheOperatorIfALaterRowHasOnlyOne) {
  pipeline.to.tables.push_back({sim::kSecondTable, pipeline.columns});
  for (const int id : {1, 2}) queue.data.rows.push_back({id, ++version, false, Row::kChild, 30, 3});
  deliver({1});
  const int newest = version;
  queue.data.rows.push_back({.id = 2, .version = ++version, .tables = 3});
  pass(5min);
  EXPECT_EQ(weekly().data.at(1).version, newest);
  ASSERT_EQ(queue.data.letters.size(), 1);
  EXPECT_EQ(queue.data.letters.begin()->second.row.id, 1);
}

TEST_F(Scenario, AnOlderLetterFromARewindDoesNotArriveAfterANewerOneThatIsStillRefused) {
  pipeline.to.tables.push_back({sim::kSecondTable, pipeline.columns});
  for (const int tables : {2, 3})
    queue.data.rows.push_back({1, ++version, false, Row::kChild, 0, tables});
  const int newest = version;
  deliver({1});
  weekly().parents_lost_until = scheduler.now() + 30s;
  restore({});
  pass(2min);
  restore({});
  EXPECT_EQ(weekly().data.at(~1).version, newest);
}

TEST_F(Scenario, AFillGoesOnInABackupFromItsMiddleAndRepeatsNothingWhileItIsHeld) {
  pipeline.to.tables.push_back({sim::kSecondTable, pipeline.columns});
  pipeline.max_rows_per_second = 60;
  for (int id = 0; id < 300; ++id)
    queue.data.rows.push_back({.id = id, .version = ++version, .tables = 3});
  deliver({});
  pass(10s);
  weekly().data.rows.clear();
  std::optional<deliver::Replay> replay(
      std::in_place, env, deliver::QueueHandles{handle},
      deliver::ReplayRequest{.since = 1h, .table = sim::kSecondTable});
  pass(3s);
  replay.reset();
  const sim::DestinationData backup = weekly().data;
  ASSERT_TRUE(has(~0) && !has(~299));
  weekly().blocked_key = 280;
  weekly().blocked_until = scheduler.now() + 1h;
  pass(61min);
  EXPECT_TRUE(has(~299));
  EXPECT_EQ(rows_committed, 600);
  restore(backup);
  EXPECT_TRUE(has(~299) && !has(0) && !has(299));
}

TEST_F(Scenario, ADamagedEntryIsLoggedOnceHoweverLongTheRewindIsHeld) {
  deliver({1});
  queue.data.entries.at(1).payload = "damaged";
  weekly().lasting_faults.push_back({Fault::kDenied, Call::kCommit, false, scheduler.now() + 1h});
  restore({});
  pass(2h);
  EXPECT_EQ(lines_with("is damaged"), 1);
  EXPECT_EQ(lines_with("the rewind is complete"), 1);
}

TEST_F(Scenario, RivalsThatTakeTurnsAtAFaultAndAPurgeThatLosesItsSessionLogLittle) {
  pipeline.to.tables[0].retention = {"posted_at", 1h};
  deliver({1});
  start(queue);
  weekly().lasting_faults.push_back({Fault::kCut, Call::kPurge, false, scheduler.now() + 5h});
  pass(5h);
  EXPECT_LT(log.size(), 60);

  log.clear();
  queue.lasting_faults.push_back({Fault::kHang, Call::kAppend, false, scheduler.now() + 5h});
  enqueue(2);
  pass(5h);
  EXPECT_LT(log.size(), 60);
}

TEST_F(Scenario, RivalsThatBothLoseTheirSessionAtEachDeleteCommitTheRowOnceEach) {
  deliver({1});
  start(queue);
  queue.lasting_faults.push_back({Fault::kCut, Call::kRemove, false, scheduler.now() + 1h});
  enqueue(2);
  pass(61min);
  EXPECT_TRUE(queue.data.rows.empty());
  EXPECT_LE(rows_committed, 3);
}

TEST_F(Scenario, ALockedStateRepeatsNoBatchWhileTheJournalHasNoRoom) {
  deliver({1});
  queue.disk_free = 3 * kMiB;
  queue.lasting_faults.push_back(
      {Fault::kContention, Call::kWriteState, false, scheduler.now() + 1h});
  enqueue(2);
  pass(2h);
  EXPECT_EQ(rows_committed, 3);
  EXPECT_TRUE(queue.data.rows.empty());
}

TEST_F(Scenario, ACursorThatCannotBeRaisedRepeatsNoRow) {
  deliver({1, 2});
  weekly().lasting_faults.push_back({Fault::kDenied, Call::kWrite, false, scheduler.now() + 20s});
  restore({});
  refuse(Call::kWriteState, 1h);
  pass(59min);
  EXPECT_EQ(rows_committed, 4);
  EXPECT_EQ(handle->status.get().state, State::Holding);

  restore({});
  pass(2min);
  EXPECT_TRUE(has(1) && has(2));
  EXPECT_EQ(handle->status.get().state, State::Idle);
}

TEST_F(Scenario, ACloneAndItsOriginalStopRewindingEachOtherThoughBothHaveHoles) {
  deliver({1});
  clone.data = queue.data;
  queue.data.state->hole = clone.data.state->hole = queue.data.entries.at(1).entry.token;
  queue.restart(1s);
  enqueue(2);
  clone.data.rows.push_back({3, 99});
  start(clone);
  pass(1min);
  const std::size_t settled = rows_committed;
  pass(1h);
  EXPECT_EQ(rows_committed, settled);
  EXPECT_NE(clone.data.state->identity, queue.data.state->identity);
  EXPECT_TRUE(has(2) && has(3));
}

}  // namespace

}  // namespace weeklyd::test
