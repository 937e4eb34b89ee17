// `weeklyd replay`, and pacing.

#include <csignal>

#include "support/site.h"

namespace weeklyd::test {
namespace {

using Replay = EachEngine;
FOR_EACH_ENGINE(Replay);

TEST_P(Replay, DoesTheWorkItselfWhenNoDaemonRuns) {
  shipped_tables();
  post(queue(), 1, 9000);
  const Outcome outcome = command({"replay"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("in this process"));
  EXPECT_THAT(outcome.output, HasSubstr("9,000 rows written and 0 dead"));
  EXPECT_THAT(outcome.output, Not(HasSubstr("\r")));
  EXPECT_EQ(depth(), 0);
  EXPECT_TRUE(has_all(9000));
  EXPECT_THAT(command({"replay"}).output, HasSubstr("0 rows written"));
}

TEST_P(Replay, APausedPipelineGetsWhatWasQueuedAndStaysPaused) {
  shipped_tables();
  ASSERT_EQ(command({"pause"}).status, 0);
  post(queue(), 1, 2000);
  start();
  const TempDir folder;
  Process replay({program(), "replay", "diary", "--rate", "1000", "-c", daemon->config().path()},
                 folder / "out");
  long posted = 2000;
  ASSERT_TRUE(eventually([&] { return occurrences(replay.output(), "of 2,000 rows") > 0; }));
  ASSERT_TRUE(eventually([&] {
    post(queue(), posted + 1, posted + 50);
    posted += 50;
    return !replay.running();
  }));
  EXPECT_EQ(replay.wait(), 0);
  EXPECT_THAT(replay.output(), HasSubstr("through the daemon"));
  EXPECT_THAT(replay.output(), HasSubstr("2,000 rows written"));
  ASSERT_TRUE(daemon->reaches("paused"));
  EXPECT_EQ(depth(), posted - 2000);
}

class Replaying : public Site {
 protected:
  Replaying() { shipped_tables(); }

  /// Returns once a slow replay has written something.
  std::unique_ptr<Process> begin_slow_replay(const fs::path& config) {
    auto replay = std::make_unique<Process>(Lines{program(), "replay", "--rate=20", "-c", config},
                                            folder / "out");
    EXPECT_TRUE(eventually([&] { return occurrences(replay->output(), "capped at 20") > 0; }))
        << replay->output();
    return replay;
  }

  TempDir folder;
};

TEST_F(Replaying, CtrlCIsSafeAndRunningItAgainContinues) {
  post(queue(), 1, 5000);
  const ConfigFile config(yaml());
  const auto replay = begin_slow_replay(config.path());
  replay->signal(SIGINT);
  EXPECT_EQ(replay->wait(), 1);
  EXPECT_THAT(replay->output(), HasSubstr(fmt::format("\n{} rows written", 5000 - depth())));
  EXPECT_EQ(config.run({"replay"}).status, 0);
  EXPECT_TRUE(has_all(5000));
}

TEST_F(Replaying, ItsCapEndsWithItEvenIfItIsKilled) {
  post(queue(), 1, 50'000);
  start("max_rows_per_second: 30");
  const auto replay = begin_slow_replay(daemon->config().path());
  EXPECT_THAT(command({"replay"}).output, HasSubstr("being replayed already"));
  replay->signal(SIGKILL);
  EXPECT_TRUE(
      eventually([&] { return occurrences(command({"status"}).output, "capped at 30") == 1; }));
}

TEST_F(Replaying, APauseStopsIt) {
  post(queue(), 1, 5000);
  ASSERT_EQ(command({"pause"}).status, 0);
  start();
  const auto replay = begin_slow_replay(daemon->config().path());
  EXPECT_EQ(command({"pause"}).status, 0);
  const long left = depth();
  EXPECT_EQ(replay->wait(), 1);
  EXPECT_THAT(replay->output(), HasSubstr("paused meanwhile"));
  EXPECT_EQ(depth(), left);
}

TEST_F(Replaying, BorrowsTheQueueFromADaemonThatItCannotTalkTo) {
  post(queue(), 1, 5000);
  start("max_rows_per_second: 10");
  ASSERT_TRUE(daemon->reaches("throttled"));
  EXPECT_EQ(ConfigFile(yaml()).run({"replay"}).status, 0);
  post(queue(), 5001, 5002);
  EXPECT_TRUE(has_all(5002));
}

TEST_F(Replaying, FailsWithTheReasonIfTheDestinationIsDown) {
  post(queue(), 1, 10);
  weekly.kill();
  for (const bool with_daemon : {false, true}) {
    if (with_daemon) start();
    const Outcome outcome = command({"replay"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.output, HasSubstr("weeklyd: queue/diary_queue: server weekly"));
  }
  EXPECT_EQ(depth(), 10);
}

TEST_F(Replaying, FailsIfEachTryEndsInAFaultAfterAnOrdinaryWait) {
  destination()("REVOKE CREATE ON diary.* FROM weeklyd");
  post(queue(), 1, 1);
  const Outcome outcome = command({"replay"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("cannot create the table for checkpoints"));
}

TEST_F(Replaying, AFloodPassesOnlyWhenItIsAccepted) {
  destination()("ALTER TABLE weekly_diary CONVERT TO CHARACTER SET latin1");
  post(queue(), 1, 1800);
  queue()("INSERT INTO diary_queue (diary_id, member_id, title) VALUES (9999, 1, 'plain')");
  start();
  ASSERT_TRUE(daemon->reaches("holding"));
  EXPECT_THAT(command({"replay"}).output, HasSubstr("--accept-dead"));
  EXPECT_EQ(host.dead_letters(), 0);
  const Outcome outcome = command({"replay", "--accept-dead"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("1 row written and 1,800 dead"));
  EXPECT_EQ(depth(), 0);
}

using Pacing = Site;

TEST_F(Pacing, ThreeDaemonsYieldToASlowDestinationAndRecover) {
  destination().load(read_file(source_path("sql/weekly.sql")));
  destination()(
      "CREATE TABLE knob (delay DOUBLE); INSERT INTO knob VALUES (0.02);"
      "CREATE TRIGGER slow BEFORE INSERT ON weekly_diary FOR EACH ROW"
      " IF NEW.diary_id % 2 = 0 THEN SET @slept = SLEEP((SELECT delay FROM knob)); END IF");
  std::vector<std::unique_ptr<Daemon>> daemons;
  for (long i = 0; i < 3; ++i) {
    const std::string table = fmt::format("queue{}", i);
    host.create_shipped(table);
    post(queue(), i * 10'000 + 1, (i + 1) * 10'000, table);
    daemons.push_back(std::make_unique<Daemon>(replaced(yaml(), "diary_queue", table)));
  }
  for (const auto& one : daemons) {
    EXPECT_TRUE(eventually([&] {
      return occurrences(one->config().run({"status"}).output, "between batches of 10 rows") == 1 &&
             one->is("throttled");
    }));
  }
  destination()("DROP TRIGGER slow");
  for (const auto& one : daemons) EXPECT_TRUE(one->reaches("idle"));
  EXPECT_TRUE(diaries_in(destination()) == lines_of(diaries(1, 30'000)));
}

TEST_F(Pacing, AReplicaThatLagsStopsOrIsGoneHoldsDelivery) {
  weekly.restart({"--log-bin=log", "--server-id=1"});
  Server replica(Server::destination_program(), {"--server-id=2", "--read-only"});
  replica.replicate_from(weekly);
  shipped_tables();
  replica.sql()("GRANT {} ON *.* TO weeklyd",
                replica.sql().is_mariadb() ? "SLAVE MONITOR" : "REPLICATION CLIENT");
  daemon = std::make_unique<Daemon>(
      replaced(yaml("replicas: {servers: [copy], max_lag: 1s}"),
               "pipelines:", server_yaml("copy", replica.user()) + "pipelines:"));
  post(queue(), 1, 10);
  ASSERT_TRUE(eventually([&] { return !replica.sql()("SHOW TABLES").empty() && depth() == 0; }));
  EXPECT_THAT(command({"check"}).output, HasSubstr("server copy: a replica"));

  replica.sql()("FLUSH TABLES WITH READ LOCK");
  post(queue(), 11, 11);
  ASSERT_TRUE(eventually([&] {
    return occurrences(command({"status"}).output, "(throttled): replica copy is ") == 1;
  }));
  post(queue(), 12, 20);
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_queue_lag_seconds") > 1; }));
  replica.sql()("UNLOCK TABLES");
  ASSERT_TRUE(has_all(20));

  replica.replication("STOP");
  ASSERT_TRUE(daemon->logs("replica copy has stopped"));
  post(queue(), 21, 30);
  ASSERT_TRUE(holds(10, "replica copy has stopped"));
  replica.kill();
  ASSERT_TRUE(holds(10, "replica copy cannot be read"));
  replica.start();
  EXPECT_TRUE(has_all(30));
}

}  // namespace
}  // namespace weeklyd::test
