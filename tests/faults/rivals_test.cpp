// The daemon beside other daemons, consumers and writers, and after its own death.

#include <csignal>

#include "support/site.h"

namespace weeklyd::test {
namespace {

using Rivals = EachEngine;
FOR_EACH_ENGINE(Rivals);

TEST_P(Rivals, ASecondDaemonStandsByAndTakesOver) {
  shipped_tables();
  start();
  ASSERT_TRUE(daemon->reaches("idle"));
  const Daemon second(yaml());
  ASSERT_TRUE(second.reaches("standby"));
  post(queue(), 1, 100);
  ASSERT_TRUE(has_all(100));
  EXPECT_EQ(second.metric("weeklyd_rows_total"), 0);
  daemon->process().signal(SIGKILL);
  post(queue(), 101, 200);
  EXPECT_TRUE(has_all(200));
  EXPECT_TRUE(second.logs("took over"));
}

TEST_P(Rivals, ADaemonThatLostItsLockCannotOverwriteItsSuccessor) {
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title TEXT");
  queue_keys = "timeout: 2s";
  const std::string direct = yaml("journal: off");
  Proxy& proxy = intercept_destination();
  // With a journal, the checkpoint would stop it too.
  for (const char* journal : {"journal: off", ""}) {
    proxy.at("INSERT INTO `weekly_diary`", Proxy::Fault::Stall);
    enqueue("(1, 'old')");
    start(journal);
    ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
    daemon->process().signal(SIGSTOP);

    const Daemon successor(replaced(direct, "journal: off", journal));
    enqueue("(1, 'new')");
    ASSERT_TRUE(drained());
    proxy.release();
    daemon->process().signal(SIGCONT);
    ASSERT_TRUE(daemon->reaches("standby"));
    EXPECT_THAT(delivered(), ElementsAre("1|new")) << journal;
    ASSERT_EQ(daemon->stop(), 0);
  }
}

TEST_P(Rivals, TheLockIsKeptWhileTheDestinationIsSlow) {
  shipped_tables();
  queue_keys = "timeout: 2s";
  Proxy& watched = intercept_queue();
  Proxy& proxy = intercept_destination();
  proxy.at("INSERT INTO `weekly_diary`", Proxy::Fault::Stall);
  post(queue(), 1, 10);
  start();
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  watched.record();
  ASSERT_TRUE(eventually([&] { return occurrences(watched.requests(), "DO 0") >= 6; }));
  proxy.release();
  EXPECT_TRUE(has_all(10));
  EXPECT_EQ(daemon->metric("weeklyd_errors_total"), 0);
}

TEST_P(Rivals, KillingTheDaemonAgainAndAgainLosesNothing) {
  shipped_tables();
  post(queue(), 1, 40'000);
  start();
  for (long goal = 5000; goal < 40'000; goal += 7000) {
    ASSERT_TRUE(eventually([&] { return destination().count("weekly_diary") >= goal; }));
    daemon->restart();
  }
  EXPECT_TRUE(has_all(40'000));
}

TEST_P(Rivals, AStopFinishesTheBatchInFlight) {
  shipped_tables();
  post(queue(), 1, 20'000);
  Proxy& proxy = intercept_destination();
  proxy.at("INSERT INTO `weekly_diary`", Proxy::Fault::Stall);
  start();
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  daemon->process().signal(SIGTERM);
  ASSERT_TRUE(daemon->logs("stopping"));
  proxy.release();
  EXPECT_EQ(daemon->process().wait(), 0);
  const long written = destination().count("weekly_diary");
  EXPECT_GT(written, 0);
  EXPECT_GT(depth(), 0);
  EXPECT_EQ(written + depth(), 20'000);
}

class ForeignConsumer : public Site {
 protected:
  ForeignConsumer() : Site(Engine::Q4m) {}
};

TEST_F(ForeignConsumer, ARowItGivesBackIsNotDeletedInPlaceOfALookAlike) {
  tables("id INT, a VARCHAR(9) COLLATE utf8mb4_general_ci, b TEXT",
         "n INT AUTO_INCREMENT PRIMARY KEY, id INT UNIQUE, a VARCHAR(9), b TEXT");
  destination()(
      "CREATE TABLE seen (row_text TEXT); CREATE TRIGGER log BEFORE INSERT ON weekly_diary"
      " FOR EACH ROW INSERT INTO seen VALUES (CONCAT(QUOTE(NEW.a), QUOTE(NEW.b)))");
  Proxy& proxy = intercept_destination();
  const std::vector<std::pair<std::string, std::string>> look_alikes = {
      {"'a', 'x'", "'A', 'x'"}, {"'b', 'x'", "'b ', 'x'"}, {"'🍣', 'x'", "'🍺', 'x'"},
      {"NULL, 'x'", "'', 'x'"}, {"'c', 'y'", "'c', 'Y'"},  {"'d', NULL", "NULL, 'd'"}};
  for (const auto& [owned, free] : look_alikes) {
    enqueue(fmt::format("(1, {}), (1, {})", owned, free));
    Sql foreign(host.login());
    foreign("SELECT queue_wait('diary_queue', 1)");
    proxy.at(kCommit, Proxy::Fault::Stall);
    start();
    ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
    foreign("SELECT queue_abort()");
    proxy.release();
    ASSERT_TRUE(drained());
    ASSERT_EQ(daemon->stop(), 0);
  }
  EXPECT_EQ(destination().value("SELECT COUNT(DISTINCT HEX(row_text)) FROM seen"), "12");
}

TEST_F(ForeignConsumer, ARowItTakesFromUnderUsCostsNoOther) {
  tables("id INT", "id INT PRIMARY KEY");
  Proxy& proxy = intercept_destination();
  proxy.at(kCommit, Proxy::Fault::Stall);
  enqueue("(1), (2)");
  start();
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  Sql(host.login())("SELECT queue_wait('diary_queue', 1); SELECT queue_end()");
  enqueue("(3)");
  proxy.release();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1", "2", "3"));
}

TEST_F(ForeignConsumer, AlteringTheQueueBesideAWaiterLosesNoLaterInsert) {
  tables("id INT, title VARCHAR(9)", "id INT PRIMARY KEY, title TEXT");
  start();
  for (int id = 1; id <= 3; ++id) {
    ASSERT_TRUE(daemon->reaches("idle"));
    host.alter("diary_queue", fmt::format("MODIFY title TEXT({})", id * 9000));
    enqueue(fmt::format("({}, 'x')", id));
    ASSERT_TRUE(eventually([&] { return destination().count("weekly_diary") == id; }));
  }
}

using OtherWriter = Site;

TEST_F(OtherWriter, ADeadlockIsRetriedSilently) {
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title TEXT");
  start();
  ASSERT_TRUE(daemon->reaches("idle"));
  // The server sacrifices the smaller transaction, so ours is made large.
  Sql other(weekly.user());
  other("BEGIN");
  for (int id = 2; id < 50; ++id) other("INSERT INTO weekly_diary VALUES ({}, 'other')", id);
  enqueue("(1, 'ours'), (2, 'ours')");
  ASSERT_TRUE(eventually([&] {
    return destination()
        .value("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'")
        .ends_with("|1");
  }));
  other("INSERT INTO weekly_diary VALUES (1, 'other'); COMMIT");
  ASSERT_TRUE(drained());
  EXPECT_EQ(destination().count("weekly_diary WHERE title = 'ours'"), 2);
  EXPECT_EQ(daemon->metric("weeklyd_errors_total", "contention"), 1);
  EXPECT_THAT(daemon->log(), Not(HasSubstr("holding")));
}

}  // namespace
}  // namespace weeklyd::test
