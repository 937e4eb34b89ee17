// Nothing stalls for good: not distance, a slow trigger, a switch-over, or one row.

#include "support/site.h"

namespace weeklyd::test {
namespace {

class Stall : public Site {
 protected:
  Stall() { shipped_tables(); }

  /// The pacer's sizes show in the number of commits, whatever the machine's speed.
  void expect_large_batches() {
    post(queue(), 1, 40'000);
    start();
    ASSERT_TRUE(has_all(40'000));
    EXPECT_LT(queue().count("weeklyd_journal"), 100);
  }
  void slow_trigger() {
    destination()(
        "CREATE TRIGGER slow BEFORE INSERT ON weekly_diary FOR EACH ROW SET @slept = SLEEP(0.13)");
  }
};

TEST_F(Stall, AFarDestinationGetsLargeBatches) {
  destination_proxy = std::make_unique<Proxy>(weekly.user(), 60ms);
  expect_large_batches();
}

TEST_F(Stall, SlowCommitsGetLargeBatches) {
  intercept_destination().slow_down(kCommit, 120ms);
  expect_large_batches();
}

TEST_F(Stall, ABatchThatTimesOutIsMadeSmallerAndItsStatementIsEnded) {
  destination_keys = "timeout: 1s";
  slow_trigger();
  post(queue(), 1, 2000);
  start();
  // Its first statement alone would keep its locks for over half a minute.
  ASSERT_TRUE(eventually([&] { return destination().count("weekly_diary") >= 6; }));
  EXPECT_THAT(
      destination()(
          "SELECT id FROM information_schema.PROCESSLIST WHERE user = 'weeklyd' AND time > 20"),
      IsEmpty());
  destination()("DROP TRIGGER slow");
  EXPECT_TRUE(has_all(2000));
}

TEST_F(Stall, TheQueueIsKeptWhileTheDestinationIsBetweenTwoResults) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kTlsTooOld;
  const TempDir keys;
  weekly.restart(make_certificate(keys, "IP:127.0.0.1"));
  slow_trigger();
  queue_keys = "timeout: 2s";
  long last = 0;
  for (const std::string& tls :
       {std::string("tls: off"), "tls_ca: " + (keys / "ca.pem").string()}) {
    destination_keys = tls;
    post(queue(), last + 1, last + 35);
    start();
    ASSERT_TRUE(has_all(last += 35));
    EXPECT_EQ(daemon->metric("weeklyd_errors_total"), 0) << tls;
    daemon->stop();
  }
}

TEST_F(Stall, ASwitchOverBehindOneAddressIsFollowedOnEitherSide) {
  Proxy& to_weekly = intercept_destination();
  Proxy& to_queue = intercept_queue();
  start();
  post(queue(), 1, 10);
  ASSERT_TRUE(has_all(10));
  Server second;
  second.sql().load(read_file(source_path("sql/weekly.sql")));
  destination()("SET GLOBAL read_only = 1");
  ASSERT_TRUE(daemon->reaches("holding"));
  to_weekly.lead_to(second.user());
  ASSERT_TRUE(eventually([&] { return second.sql().count("weekly_diary") == 10; }));

  QueueHost other(Engine::InnoDb);
  other.create_shipped();
  to_queue.lead_to(other.login());
  queue()("SET GLOBAL read_only = 1");
  post(queue(), 99, 99);
  post(other.sql(), 11, 20);
  EXPECT_TRUE(
      eventually([&] { return second.sql().count("weekly_diary WHERE diary_id <= 20") == 20; }));
  EXPECT_TRUE(eventually([&] {
    return other.depth("diary_queue") == 0 && daemon->metric("weeklyd_queue_rows") == 0;
  }));
}

class TriggerError : public Stall, public ::testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(, TriggerError,
                         ::testing::Values("INSERT INTO missing VALUES (1)",
                                           "INSERT INTO side (missing) VALUES (1)",
                                           "INSERT INTO side () VALUES ()",
                                           "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1030, "
                                           "MESSAGE_TEXT = 'Got error 139 from storage engine'"),
                         named({"Table", "Column", "Default", "Engine"}));

TEST_P(TriggerError, HoldsAndNamesItsRowUntilALaterOneShowsItToBeBad) {
  destination()(
      "CREATE TABLE side (n INT NOT NULL); CREATE TRIGGER odd BEFORE INSERT ON weekly_diary FOR "
      "EACH ROW IF NEW.diary_id = 2 THEN {}; END IF",
      GetParam());
  post(queue(), 1, 2);
  start();
  ASSERT_TRUE(holds(1, "holding rows", Fault::ShownByRows));
  EXPECT_THAT(command({"status"}).output, HasSubstr("the row at the head has diary_id=2"));
  EXPECT_THAT(daemon->log(), Not(HasSubstr("diary_id=2")));
  post(queue(), 3, 3);
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("diary_id"), ElementsAre("1", "3"));
  EXPECT_EQ(host.dead_letters(), 1);
}

TEST_F(Stall, ATriggerThatFailsForEveryRowMakesNoneBadAndIsProbedWithOne) {
  destination()(
      "CREATE TRIGGER odd BEFORE INSERT ON weekly_diary FOR EACH ROW INSERT INTO missing VALUES "
      "(1)");
  post(queue(), 1, 3000);
  Proxy& proxy = intercept_destination();
  start();
  ASSERT_TRUE(daemon->logs("missing' doesn't exist"));
  proxy.record();
  ASSERT_TRUE(daemon->retries(3));
  EXPECT_LT(occurrences(proxy.requests(), "INSERT INTO `weekly_diary`"), 100);
  ASSERT_TRUE(holds(3000, "missing' doesn't exist", Fault::ShownByRows));
  destination()("CREATE TABLE missing (n INT)");
  EXPECT_TRUE(has_all(3000));
}

}  // namespace
}  // namespace weeklyd::test
