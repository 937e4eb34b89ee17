// A queue server that hangs must not keep the destination's rows locked.

#include "support/site.h"

namespace weeklyd::test {
namespace {

class HungQueue : public EachEngine {
 protected:
  /// The daemon must let go of its rows in the destination while `request` is stuck, long before
  /// its time-out; and deliver them all afterwards.
  void expect_no_locks_during(const std::string& request, Proxy::Fault fault) {
    weekly.allow_mixed_engines();
    tables("id INT, body TEXT", "id INT PRIMARY KEY, body TEXT");
    for (int id = 1; id <= 900; ++id) enqueue(fmt::format("({}, REPEAT('x', 10000))", id));
    destination()(
        "CREATE TABLE seen (id INT) ENGINE = MyISAM; CREATE TRIGGER log AFTER INSERT ON "
        "weekly_diary FOR EACH ROW INSERT INTO seen VALUES (NEW.id)");
    Proxy& proxy = intercept_queue();
    queue_keys = destination_keys = "timeout: 1h";
    proxy.at(request, fault);
    start();
    ASSERT_TRUE(eventually([&] {
      return proxy.fired() && destination().count("seen") > destination().count("weekly_diary");
    }));
    EXPECT_NO_THROW(destination()(
        "SET innodb_lock_wait_timeout = 40; SELECT COUNT(*) FROM weekly_diary FOR UPDATE"));
    proxy.release();
    ASSERT_TRUE(drained());
    EXPECT_EQ(destination().count("weekly_diary WHERE LENGTH(body) = 10000"), 900);
    // A write that is still running, as on a busy machine, can be stopped only by hanging up.
    EXPECT_EQ(occurrences(daemon->log(), "holding"), occurrences(daemon->log(), "Lost connection"));
  }
};
FOR_EACH_ENGINE(HungQueue);

TEST_P(HungQueue, InAReadLeavesNoRowLocked) {
  expect_no_locks_during("SELECT `id`, `body`", Proxy::Fault::StallReply);
}

TEST_P(HungQueue, InADeleteLeavesNoRowLocked) {
  expect_no_locks_during(
      GetParam() == Engine::Q4m ? "DELETE FROM `diary_queue` WHERE" : "DELETE `diary_queue`",
      Proxy::Fault::Stall);
}

TEST_P(HungQueue, BeforeACommitLeavesNoRowLocked) {
  expect_no_locks_during("SELECT IS_USED_LOCK", Proxy::Fault::Stall);
}

}  // namespace
}  // namespace weeklyd::test
