// A fault that lasts must not make weeklyd do the same work over and over.

#include <csignal>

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

}  // namespace
}  // namespace weeklyd::test
