// status, pause, resume and reload.

#include <csignal>

#include "service/monitor/channel.h"
#include "service/monitor/messages.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

using ::testing::ContainsRegex;

using Status = Site;

TEST_F(Status, ShowsAHoldWithItsReasonAndThenTheHost) {
  shipped_tables();
  post(queue(), 1, 1234);
  destination()("RENAME TABLE weekly_diary TO away");
  start();
  ASSERT_TRUE(daemon->reaches("holding"));
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_queue_rows") == 1234; }));
  const Outcome held = command({"status"});
  EXPECT_EQ(held.status, 0);
  EXPECT_THAT(held.output, ContainsRegex("\ndiary +queue/diary_queue +holding +1,234 "));
  EXPECT_THAT(held.output, ContainsRegex("holding.: .*weekly_diary' doesn't exist"));
  EXPECT_THAT(held.output, Not(HasSubstr("\x1b")));

  destination()("RENAME TABLE away TO weekly_diary");
  ASSERT_TRUE(daemon->reaches("idle"));
  EXPECT_THAT(command({"status", "--json"}).output,
              HasSubstr(fmt::format(R"("writes_to":"127.0.0.1:{}")", weekly.port())));
}

TEST_F(Status, WithTheDaemonDownStillShowsDepthAndLag) {
  shipped_tables();
  start();
  daemon->process().signal(SIGKILL);
  daemon->process().wait();
  queue()(
      "INSERT INTO diary_queue (diary_id, member_id, enqueued_at) VALUES (1, 1, NOW() - INTERVAL 2 "
      "DAY)");
  const Outcome outcome = command({"status"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("The daemon is not running"));
  EXPECT_THAT(outcome.output, ContainsRegex(" 1 +2d "));

  host.server().kill();
  const Outcome blind = command({"status", "--json"});
  EXPECT_EQ(blind.status, 1);
  EXPECT_THAT(blind.output, HasSubstr(R"("depth":null,"lag_seconds":null)"));
}

TEST_F(Status, IsInColourOnlyOnATerminalThatWantsIt) {
  shipped_tables();
  start();
  const std::string line =
      fmt::format("{} status -c {}", program(), daemon->config().path().string());
  const auto on_terminal = [&](const char* no_color) {
    return execute({"script", "-qec", line, "/dev/null"},
                   {{"TERM", "xterm"}, {"NO_COLOR", no_color}})
        .output;
  };
  EXPECT_THAT(on_terminal(""), HasSubstr("\x1b[1mPIPELINE"));
  EXPECT_THAT(on_terminal("1"), ::testing::StartsWith("PIPELINE"));
}

TEST_F(Status, WatchGoesOnUntilInterruptedAndShowsTheRateAndTimeLeft) {
  shipped_tables();
  post(queue(), 1, 5000);
  start("max_rows_per_second: 50");
  const TempDir folder;
  Process watch({program(), "status", "--watch", "-c", daemon->config().path()}, folder / "out");
  const auto shows =
      ::testing::Matches(ContainsRegex("throttled +4,[0-9]+ +[0-9a-z]+ +[0-9]+ +[0-9]+m[0-9]+s"));
  EXPECT_TRUE(eventually([&] { return shows(watch.output()); })) << watch.output();
  EXPECT_THAT(watch.output(), HasSubstr("(throttled): capped at 50 rows/s"));
  watch.signal(SIGINT);
  EXPECT_EQ(watch.wait(), 0);
}

TEST_F(Status, TheSocketIsForTheServicesUserAndGroupAndASecondDaemonLeavesItAlone) {
  shipped_tables();
  start();
  const fs::path socket = daemon->config().folder() / "state/control.sock";
  EXPECT_EQ(fs::status(socket).permissions(), fs::perms(0660));
  const ConfigFile other(yaml());
  write_file(other.path(), replaced(read_file(other.path()), "state_dir: state",
                                    "state_dir: " + socket.parent_path().string()));
  ASSERT_TRUE(daemon->reaches("idle"));
  const Process second({program(), "run", "-c", other.path()}, other.folder() / "log");
  ASSERT_TRUE(eventually([&] { return occurrences(second.output(), "standing by") == 1; }));
  EXPECT_THAT(second.output(), HasSubstr("another weeklyd uses state_dir"));
  EXPECT_THAT(command({"status"}).output, HasSubstr(" idle "));
}

TEST_F(Status, AControlMessageThatIsHugeOrMalformedIsRefusedAndHarmsNothing) {
  shipped_tables();
  start();
  const auto answer_to = [&](const std::string& message) {
    auto channel = monitor::Channel::connect(daemon->config().folder() / "state");
    channel.value().send(message);
    return channel->receive(40s, 1000).value_or("");
  };
  ASSERT_TRUE(daemon->reaches("idle"));
  EXPECT_THAT(answer_to(std::string(70'000, 'x')), HasSubstr("65536 bytes at most"));
  EXPECT_THAT(answer_to(std::string(60'000, '[')), HasSubstr("nested too deeply"));
  EXPECT_THAT(answer_to(R"({"command": "replay", "pipelines": ["diary"], "rate": 0})"),
              HasSubstr("out of range"));
  EXPECT_THROW(monitor::decode_status(R"({"queues": [{"depth": 5e20, "journal": null}]})"),
               std::runtime_error);
  post(queue(), 1, 10);
  EXPECT_TRUE(has_all(10));
}

using Pause = EachEngine;
FOR_EACH_ENGINE(Pause);

TEST_P(Pause, WaitsForTheBatchInFlightAndBindsAStandbyAndARestart) {
  shipped_tables();
  post(queue(), 1, 10'000);
  const std::string direct = yaml();
  Proxy& proxy = intercept_destination();
  proxy.at(kCommit, Proxy::Fault::Stall);
  start();
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  const Daemon standby(direct);
  ASSERT_TRUE(standby.reaches("standby"));

  const TempDir folder;
  Process pause({program(), "pause", "-c", daemon->config().path()}, folder / "out");
  ASSERT_TRUE(standby.reaches("paused"));
  EXPECT_TRUE(pause.running());
  proxy.release();
  EXPECT_EQ(pause.wait(), 0);
  EXPECT_EQ(pause.output(), "diary queue/diary_queue: paused\n");
  const long left = depth();
  EXPECT_GT(left, 0);
  EXPECT_EQ(left + destination().count("weekly_diary"), 10'000);
  EXPECT_EQ(queue().count("information_schema.PROCESSLIST WHERE DB = DATABASE() AND INFO LIKE "
                          "'%queue_wa_t(%' AND ID <> CONNECTION_ID()"),
            0);

  daemon->restart();
  ASSERT_TRUE(daemon->reaches("paused"));
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_queue_rows") == left; }));
  EXPECT_EQ(depth(), left);
  EXPECT_THAT(command({"resume"}).output, HasSubstr("resumed"));
  EXPECT_TRUE(has_all(10'000));
}

TEST_P(Pause, CanBeSetWhileTheDaemonIsDownOrHolding) {
  shipped_tables();
  EXPECT_THAT(command({"resume"}).output, HasSubstr("was not paused"));
  EXPECT_EQ(command({"pause", "diary"}).status, 0);
  EXPECT_THAT(command({"status"}).output, HasSubstr("(paused): since"));
  post(queue(), 1, 10);
  weekly.kill();
  start();
  ASSERT_TRUE(daemon->reaches("paused"));
  EXPECT_EQ(command({"resume"}).status, 0);
  ASSERT_TRUE(daemon->reaches("holding"));
  EXPECT_EQ(command({"pause"}).status, 0);
  EXPECT_TRUE(daemon->reaches("paused"));
}

using PauseAll = Site;

TEST_F(PauseAll, AMarkThatTheDaemonMayNotReadIsNotTakenForNone) {
  shipped_tables();
  ASSERT_EQ(command({"pause"}).status, 0);
  queue()("REVOKE ALL ON diary.* FROM weeklyd; GRANT ALL ON diary_queue TO weeklyd");
  post(queue(), 1, 1);
  start();
  EXPECT_TRUE(holds(1, "weeklyd_pauses"));
  EXPECT_EQ(command({"resume"}).status, 1);
}

TEST_F(PauseAll, CoversEveryHostInTheFileAndFailsIfItMissesOne) {
  shipped_tables();
  QueueHost other(Engine::InnoDb);
  other.create_shipped();
  start();
  other.server().kill();
  const ConfigFile fleet(
      replaced(replaced(yaml(), "}]", "}, {server: other, table: diary_queue}]"),
               "pipelines:", server_yaml("other", other.login()) + "pipelines:"));
  const Outcome missed = fleet.run({"pause"});
  EXPECT_EQ(missed.status, 1);
  EXPECT_THAT(missed.output,
              ContainsRegex("queue/diary_queue: paused\ndiary other/diary_queue: MISSED"));
  EXPECT_TRUE(daemon->reaches("paused"));
  other.server().start();
  EXPECT_EQ(fleet.run({"pause"}).status, 0);
  EXPECT_EQ(other.sql().count("weeklyd_pauses"), 1);
  EXPECT_EQ(fleet.run({"pause", "dairy"}).status, 2);
}

class Reload : public EachEngine {};
FOR_EACH_ENGINE(Reload);

TEST_P(Reload, ChangesRatesServersAndPipelinesWithNoRowLost) {
  shipped_tables();
  post(queue(), 1, 20'000);
  start("max_rows_per_second: 100");
  ASSERT_TRUE(eventually([&] { return destination().count("weekly_diary") > 0; }));
  reload(yaml("max_rows_per_second: 200"));
  ASSERT_TRUE(
      eventually([&] { return command({"status"}).output.contains("capped at 200 rows"); }));

  host.create("likes", "id INT");
  queue()("INSERT INTO likes (id) VALUES (7)");
  destination()("CREATE TABLE likes (id INT PRIMARY KEY)");
  intercept_destination();
  reload(yaml() + fmt::format("  likes: {{from: {}, to: {{server: weekly, table: likes}}}}",
                              queue_yaml("queue", host, "likes")));
  EXPECT_TRUE(has_all(20'000));
  EXPECT_TRUE(
      eventually([&] { return daemon->metric("weeklyd_rows_total", "written") == 20'001; }));

  reload(yaml());
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "likes"), std::nullopt);
}

TEST_P(Reload, ABadFileIsReportedAndTheOldOneStays) {
  shipped_tables();
  start();
  reload(yaml("ignor: x"));
  EXPECT_THAT(daemon->log(), HasSubstr("did you mean 'ignore'"));
  EXPECT_EQ(daemon->metric("weeklyd_reload_failed"), 1);
  EXPECT_THAT(command({"status"}).output, HasSubstr("keeps its old configuration"));
  post(queue(), 1, 10);
  EXPECT_TRUE(has_all(10));
  reload(yaml());
  EXPECT_EQ(daemon->metric("weeklyd_reload_failed"), 0);
}

TEST_P(Reload, LeavesAFrozenDestinationForAnother) {
  shipped_tables();
  const std::string direct = yaml();
  destination_keys = "timeout: 1h";
  Proxy& proxy = intercept_destination();
  proxy.at("INSERT INTO `weekly_diary`", Proxy::Fault::Stall);
  post(queue(), 1, 10);
  start();
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  proxy.freeze(true);
  reload(direct);
  EXPECT_TRUE(has_all(10));
  EXPECT_EQ(daemon->stop(), 0);
}

}  // namespace
}  // namespace weeklyd::test
