// Retention, the friends' feed, and `weeklyd reconcile`.

#include "core/text.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

using ::testing::ContainsRegex;

using Retention = Site;
constexpr const char* kWeek = "retention: {column: posted_at, keep: 7d}";

TEST_F(Retention, PurgesByTheDestinationsClockAndSparesZeroAndNull) {
  destination()("SET GLOBAL time_zone = '+09:00'");
  host.create("diary_queue", "id INT");
  for (const auto& [type, now] :
       {std::pair("TIMESTAMP NULL", "NOW() - INTERVAL {} HOUR"),
        std::pair("DATETIME", "NOW() + INTERVAL 9 HOUR - INTERVAL {} HOUR"),
        std::pair("INT", "UNIX_TIMESTAMP() - 3600 * {}")}) {
    destination()(
        "DROP TABLE IF EXISTS weekly_diary; CREATE TABLE weekly_diary (id INT PRIMARY KEY, "
        "posted_at {});"
        "INSERT INTO weekly_diary VALUES (1, {}), (2, {}), (3, 0), (4, NULL)",
        type, fmt::format(fmt::runtime(now), 169), fmt::format(fmt::runtime(now), 167));
    const std::string report = ConfigFile(yaml(kWeek)).run({"check"}).output;
    EXPECT_THAT(report, HasSubstr("it would purge 1 row now")) << type;
    EXPECT_THAT(report, HasSubstr("ADD INDEX (`posted_at`)"));
    start(std::string(kWeek) + ", journal: off");
    ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_purged_rows_total") == 1; }))
        << type;
    EXPECT_THAT(delivered("id"), ElementsAre("2", "3", "4"));
    EXPECT_TRUE(
        daemon->logs("purging the rows of weekly/weekly_diary whose posted_at is over 7d old"));
    daemon->stop();
  }
}

TEST_F(Retention, IsOffByDefaultAndWhilePausedAndOneDaemonDoesItAll) {
  shipped_tables();
  host.create_shipped("second");
  post(destination(), 1, 5000, "weekly_diary");
  destination()("UPDATE weekly_diary SET posted_at = '2001-01-01'");
  start();
  ASSERT_TRUE(daemon->reaches("idle"));
  ASSERT_EQ(command({"pause"}).status, 0);
  daemon->stop();
  start(kWeek);
  queue()("INSERT INTO diary_queue (diary_id, member_id) VALUES (9999, 1)");
  ASSERT_EQ(command({"replay"}).status, 0);
  ASSERT_TRUE(daemon->reaches("paused"));
  EXPECT_EQ(destination().count("weekly_diary"), 5001);

  ASSERT_EQ(command({"resume"}).status, 0);
  const Daemon other(replaced(yaml(kWeek), "diary_queue", "second"));
  const auto purged = [](const Daemon& one) {
    return one.metric("weeklyd_purged_rows_total").value_or(0);
  };
  ASSERT_TRUE(eventually([&] { return purged(*daemon) + purged(other) == 5000; }));
  EXPECT_EQ(purged(*daemon) * purged(other), 0);
  EXPECT_THAT(delivered("diary_id"), ElementsAre("9999"));
}

TEST_F(Retention, ThatCannotWorkSaysSoAndHoldsNoRow) {
  shipped_tables();
  start("retention: {column: title, keep: 7d}");
  ASSERT_TRUE(daemon->logs("old rows are not being purged: 'retention' needs a date or a time"));
  post(queue(), 1, 10);
  EXPECT_TRUE(has_all(10));
}

TEST_F(Retention, ALookThatTimesOutIsNotTriedBeforeEveryDelivery) {
  shipped_tables();
  post(queue(), 1, 10);
  destination_keys = "timeout: 1s";
  Proxy& proxy = intercept_destination();
  proxy.at("SELECT `diary_id` FROM", Proxy::Fault::Freeze);
  proxy.record();
  start(kWeek);
  ASSERT_TRUE(has_all(10));
  EXPECT_EQ(occurrences(proxy.requests(), "SELECT `diary_id` FROM"), 1);
}

class Feed : public ::testing::Test {
 protected:
  Feed() {
    weekly.sql().load(read_file(source_path("sql/weekly.sql")));
    post(weekly.sql(), 1, 20'000, "weekly_diary");
    if (weekly.sql().is_mariadb()) files.emplace_back("sql/feed_mariadb.sql");
  }

  Lines feed(const std::string& file, const Lines& friends) {
    return weekly.sql().rows(
        replaced(read_file(source_path(file)), ":friends", join(friends, ",")));
  }

  Server weekly;
  Lines files = {"sql/feed.sql"};
};

TEST_F(Feed, IsTheNewestTwentyOfTheFriendsThatAreNotDeleted) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << "MySQL 5.7 needs the plain query";
  weekly.sql()(
      "UPDATE weekly_diary SET member_id = FLOOR(300 * POW(RAND(1), 3)), deleted = RAND(2) < 0.3;"
      "UPDATE weekly_diary SET member_id = 18446744073709551615 WHERE member_id = 298");
  // One has written nothing, one is listed twice, and one is quoted, as by many a driver.
  Lines friends = {"18446744073709551615", "777", "299", "'295'"};
  // MySQL 8.0 loses the largest BIGINT from a list that mixes texts with numbers.
  if (weekly.sql().value("SELECT VERSION()").starts_with("8.0.")) friends.back() = "295";
  for (int member = 299; member >= 0; --member) {
    if (member % 3 == 1) continue;
    friends.push_back(std::to_string(member));
    const Lines wanted = weekly.sql()(
        "SELECT diary_id, member_id, title, posted_at FROM weekly_diary WHERE member_id IN ({}) "
        "AND NOT deleted"
        " ORDER BY posted_at DESC, member_id DESC, diary_id DESC LIMIT 20",
        join(friends, ","));
    for (const std::string& file : files) ASSERT_EQ(feed(file, friends), wanted) << file;
  }
}

TEST_F(Feed, ReadsTheDiariesOfOnlyTwentyFriends) {
  weekly.sql()("UPDATE weekly_diary SET member_id = diary_id % 200; ANALYZE TABLE weekly_diary");
  Lines friends;
  for (int member = 0; member < 200; ++member) friends.push_back(std::to_string(member));
  EXPECT_LE(index_steps(weekly.sql(), [&] { feed(files.back(), friends); }), 20 * 100 + 4 * 200);
}

/// The queue host is also the manager and node "a".
class Reconcile : public Site {
 protected:
  Reconcile() {
    shipped_tables();
    queue().load(read_file(source_path("sql/manager.sql")));
    for (Sql* node : {&queue(), &b.sql()}) node->load(read_file(source_path("sql/node.sql")));
  }

  /// Both nodes get every diary, and the manager names each for half of the members.
  void write_on_nodes(long last) {
    for (Sql* node : {&queue(), &b.sql()}) post(*node, 1, last, "diary");
    queue()(
        "INSERT INTO member_node SELECT DISTINCT member_id, IF(member_id % 2, 'a', 'b') FROM diary;"
        "UPDATE diary SET version = 99, title = 'left behind' WHERE member_id % 2 = 0");
  }

  [[nodiscard]] std::string with_nodes(const std::string& more = "") const {
    return replaced(
        yaml(fmt::format("reconcile: {{manager: {{server: queue}}, nodes: {{a: queue, b: b}}{}}}",
                         more)),
        "pipelines:", server_yaml("b", b.user()) + "pipelines:");
  }

  [[nodiscard]] Outcome reconcile(Lines words = {}, const std::string& more = "") const {
    words.insert(words.begin(), {"reconcile", "--since", "2026-12-01"});
    return ConfigFile(with_nodes(more)).run(words);
  }

  Server b;
};

TEST_F(Reconcile, RebuildsAnEmptyWeeklyDbFromTheNodesThatTheManagerNames) {
  write_on_nodes(12'000);
  EXPECT_THAT(ConfigFile(with_nodes()).run({"check"}).output, HasSubstr("All is well"));
  const Outcome dry = reconcile({"--dry-run"});
  EXPECT_EQ(dry.status, 1);
  EXPECT_THAT(dry.output, ContainsRegex("\na +12,000 +6,000 +6,000 +0 +0 +differs"));
  EXPECT_THAT(delivered(), IsEmpty());
  EXPECT_EQ(reconcile().status, 0);
  EXPECT_TRUE(has_all(12'000));
  EXPECT_EQ(reconcile({"--dry-run"}).status, 0);
}

TEST_F(Reconcile, WritesEditsAndDeletionsAndLeavesNewerOlderAndUnknownRows) {
  write_on_nodes(8);
  ASSERT_EQ(reconcile().status, 0);
  queue()(
      "UPDATE diary SET version = 10, title = 'edit' WHERE diary_id IN (1, 5, 7);"
      "UPDATE diary SET version = 2, title = '', deleted = 1 WHERE diary_id = 3;"
      "UPDATE diary SET posted_at = '2020-01-01' WHERE diary_id = 7");
  destination()(
      "UPDATE weekly_diary SET version = 9 WHERE diary_id = 1; UPDATE weekly_diary SET version = "
      "11 WHERE diary_id = 5");
  post(destination(), 9, 9, "weekly_diary");
  EXPECT_THAT(reconcile({"--rate", "100"}).output, ContainsRegex("\na +7 +4 +0 +2 +2 +ok"));
  EXPECT_THAT(
      destination()(
          "SELECT diary_id, version, deleted FROM weekly_diary WHERE diary_id % 2 ORDER BY 1"),
      ElementsAre("1|10|0", "3|2|1", "5|11|0", "7|1|0", "9|1|0"));
}

TEST_F(Reconcile, SaysWhenItWaitsForAReplica) {
  weekly.restart({"--log-bin=log", "--server-id=1"});
  Server replica(Server::destination_program(), {"--server-id=2", "--read-only"});
  replica.sql().load(read_file(source_path("sql/weekly.sql")));
  replica.replicate_from(weekly);
  destination()("CREATE TABLE copied (a INT)");
  ASSERT_TRUE(eventually([&] { return !replica.sql()("SHOW TABLES LIKE 'copied'").empty(); }));
  replica.sql()("GRANT {} ON *.* TO weeklyd; FLUSH TABLES WITH READ LOCK",
                replica.sql().is_mariadb() ? "SLAVE MONITOR" : "REPLICATION CLIENT");
  destination()("INSERT INTO copied VALUES (1)");
  write_on_nodes(10);
  daemon = std::make_unique<Daemon>(replaced(
      replaced(with_nodes(), "reconcile:", "replicas: {servers: [copy], max_lag: 1s}, reconcile:"),
      "pipelines:", server_yaml("copy", replica.user()) + "pipelines:"));
  ASSERT_TRUE(eventually([&] { return occurrences(command({"status"}).output, " behind") == 1; }));
  const ConfigFile& config = daemon->config();
  Process run({program(), "reconcile", "--since", "2026-12-01", "-c", config.path()},
              config.folder() / "log");
  ASSERT_TRUE(eventually([&] {
    return occurrences(run.output(), "waiting: replica copy is ") == 1;
  })) << run.output();
  EXPECT_THAT(delivered(), IsEmpty());
  replica.sql()("UNLOCK TABLES");
  EXPECT_EQ(run.wait(), 0);
  EXPECT_TRUE(has_all(10));
}

TEST_F(Reconcile, ANodeThatIsDownOrUnlistedFailsTheRunAndCostsNoRow) {
  write_on_nodes(100);
  ASSERT_EQ(reconcile().status, 0);
  destination()("DELETE FROM weekly_diary WHERE diary_id = 1");
  queue()("INSERT INTO member_node VALUES (999999, 'c')");
  b.kill();
  const Outcome outcome = reconcile();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("node b: server b"));
  EXPECT_THAT(outcome.output, HasSubstr("node c: the manager has members on it"));
  EXPECT_TRUE(has_all(100));
}

TEST_F(Reconcile, LosesToAChangeThatIsDrainedWhileItWrites) {
  write_on_nodes(1);
  start();
  Proxy& proxy = intercept_destination();
  proxy.at("INSERT INTO `weekly_diary`", Proxy::Fault::Stall);
  std::jthread running([&] { EXPECT_EQ(reconcile().status, 0); });
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  queue().rows(insert_sql("diary_queue", {{1, 2, true}}));
  EXPECT_TRUE(drained());
  proxy.release();
  running.join();
  EXPECT_THAT(diaries_in(destination()), ElementsAre(Diary{1, 2, true}.line()));
}

TEST_F(Reconcile, WritesNothingIfAColumnHasNoSourceOrTheManagerIsEmpty) {
  write_on_nodes(4);
  for (Sql* node : {&queue(), &b.sql()})
    node->rows("ALTER TABLE diary CHANGE deleted is_deleted TINYINT UNSIGNED");
  EXPECT_THAT(reconcile().output, HasSubstr("has nothing for column deleted"));
  queue()("DELETE FROM member_node");
  const Outcome outcome = reconcile({}, ", unfilled: deleted");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("the manager knows none of its members"));
  EXPECT_THAT(delivered(), IsEmpty());
}

TEST_F(Reconcile, TakesOtherNamesAndReportsARowThatIsRefused) {
  write_on_nodes(20);
  for (Sql* node : {&queue(), &b.sql()}) {
    node->rows(
        "ALTER TABLE diary CHANGE diary_id id BIGINT UNSIGNED, CHANGE posted_at at DATETIME, "
        "RENAME entry; SET GLOBAL time_zone = '+00:00'");
  }
  destination()("ALTER TABLE weekly_diary CONVERT TO CHARACTER SET utf8");
  const Outcome outcome =
      reconcile({}, ", table: entry, time: at, columns: {id: diary_id, at: posted_at}");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("some rows were refused, first id 16"));
  EXPECT_EQ(diaries_in(destination(), "weekly_diary WHERE diary_id < 16"),
            lines_of(diaries(1, 15)));
}

}  // namespace
}  // namespace weeklyd::test
