// A fault that lasts must not make weeklyd do the same work over and over.

#include "support/site.h"

namespace weeklyd::test {
namespace {

class DoneWork : public Site, public ::testing::WithParamInterface<const char*> {
 protected:
  DoneWork() { shipped_tables(); }

  void expect_one_steady_hold(std::string_view text) {
    ASSERT_TRUE(is_holding(text, Fault::ShownByRows));
    const auto rows = daemon->metric("weeklyd_rows_total");
    const long commits =
        destination().status("Handler_write") + destination().status("Handler_update");
    ASSERT_TRUE(daemon->retries(6));
    EXPECT_EQ(daemon->metric("weeklyd_rows_total"), rows);
    writes =
        destination().status("Handler_write") + destination().status("Handler_update") - commits;
    EXPECT_EQ(occurrences(daemon->log(), "holding rows"), 1);
    EXPECT_THAT(daemon->log(), Not(HasSubstr("delivering again after")));
  }

  long writes = 0;
};
INSTANTIATE_TEST_SUITE_P(, DoneWork, ::testing::Values("", "journal: off"), [](const auto& info) {
  return info.index == 0 ? "WithAJournal" : "WithNone";
});

TEST_P(DoneWork, IsNotRepeatedWhileTheDeleteIsRefused) {
  post(queue(), 1, 200);
  queue()(
      "CREATE TRIGGER keep BEFORE DELETE ON diary_queue FOR EACH ROW IF OLD.diary_id = 120 THEN "
      "SIGNAL SQLSTATE '45000'; END IF");
  start(GetParam());
  ASSERT_TRUE(eventually([&] { return depth() == 81; }));
  expect_one_steady_hold("cannot be deleted from the queue");
  EXPECT_THAT(command({"status"}).output, HasSubstr("the row at the head has diary_id=120"));
  EXPECT_EQ(command({"replay"}).status, 1);
  queue()("DROP TRIGGER keep");
  EXPECT_TRUE(has_all(200));
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "written"), 200);
}

TEST_P(DoneWork, IsNotRepeatedWhileADeadLetterIsRefused) {
  use_shipped_grants();
  queue()("REVOKE INSERT ON weeklyd_dead_letters FROM weeklyd");
  destination()("ALTER TABLE weekly_diary CONVERT TO CHARACTER SET utf8");
  // The bad row comes first, so that no batch is small enough to leave it out.
  queue()("INSERT INTO diary_queue (diary_id, member_id, title) VALUES (21, 1, '🎍')");
  post(queue(), 1, 20);
  start(GetParam());
  ASSERT_TRUE(daemon->reaches("holding"));
  destination()("DELETE FROM weekly_diary");
  expect_one_steady_hold("INSERT command denied");
  EXPECT_THAT(delivered(), IsEmpty());
}

using Rewind = DoneWork;

TEST_F(Rewind, AnErrorInItsMiddleIsOneHoldAndRepeatsNoRow) {
  post(queue(), 1, 250);
  start();
  ASSERT_TRUE(drained());
  destination()(
      "CREATE TRIGGER odd BEFORE INSERT ON weekly_diary FOR EACH ROW IF NEW.diary_id > 240 THEN "
      "SET @x = (SELECT 1 UNION SELECT 2); END IF");
  forget_everything();
  expect_one_steady_hold("error 1242");
  EXPECT_EQ(command({"replay"}).status, 1);
  destination()("DROP TRIGGER odd");
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_TRUE(has_all(250));
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "redelivered"), 250);
}

using Records = DoneWork;

TEST_F(Records, ALockedJournalIsOneHoldThatRepeatsNoBatchAndLeavesNoHole) {
  queue_keys = "timeout: 2s";
  post(queue(), 1, 1);
  start();
  ASSERT_TRUE(drained());
  Sql locker(host.login());
  locker("LOCK TABLES weeklyd_journal READ");
  post(queue(), 2, 100);
  ASSERT_TRUE(daemon->reaches("holding"));
  ASSERT_TRUE(daemon->retries(3));
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "written"), 100);
  locker("UNLOCK TABLES");
  ASSERT_TRUE(has_all(100));
  forget_everything();
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_TRUE(has_all(100));
}

TEST_F(Records, ARevokedDeleteIsOneLineInTheLog) {
  use_shipped_grants();
  start();
  ASSERT_TRUE(daemon->reaches("idle"));
  queue()("REVOKE DELETE ON diary_queue FROM weeklyd");
  post(queue(), 1, 10);
  expect_one_steady_hold("cannot be deleted from the queue");
}

TEST_F(Records, RowsAreDeliveredAgainIfTheQueuesServerForgetsTheirLettersAndEntry) {
  destination()("ALTER TABLE weekly_diary MODIFY version TINYINT NOT NULL");
  Proxy& proxy = intercept_queue();
  post(queue(), 1, 1);
  start();
  ASSERT_TRUE(drained());
  queue()("CREATE TABLE heads SELECT * FROM weeklyd_journal_heads");
  proxy.at("DELETE `diary_queue`", Proxy::Fault::Stall);
  std::vector<Diary> rows = diaries(2, 4);
  rows[1].version = 1000;
  queue().rows(insert_sql("diary_queue", rows));
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  // As on a replica that is one batch behind.
  queue()(
      "DELETE FROM weeklyd_dead_letters; DELETE FROM weeklyd_journal WHERE seq > 1; REPLACE "
      "weeklyd_journal_heads SELECT * FROM heads");
  proxy.cut_stalled();
  ASSERT_TRUE(drained());
  EXPECT_EQ(host.dead_letters(), 1);
  forget_everything();
  EXPECT_TRUE(comes_to_have(3));
}

}  // namespace
}  // namespace weeklyd::test
