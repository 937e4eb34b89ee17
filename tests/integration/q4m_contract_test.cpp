// What the daemon relies on Q4M to do. These hold on the stand-in too, or it would prove nothing.

#include <future>

#include "support/site.h"

namespace weeklyd::test {
namespace {

class Q4mContract : public ::testing::Test {
 protected:
  Q4mContract() {
    host.create("q", "id INT");
    host.sql()("INSERT INTO q VALUES (1), (2), (3)");
  }

  QueueHost host{Engine::Q4m};
  Sql a{host.login()};
  Sql b{host.login()};
};

TEST_F(Q4mContract, AWaiterOwnsTheOldestFreeRowAndSeesOnlyThat) {
  EXPECT_THAT(a("SELECT queue_wait('q', 1); SELECT * FROM q"), ElementsAre("1", "1"));
  EXPECT_THAT(b("SELECT * FROM q LIMIT 5"), ElementsAre("2", "3"));
  EXPECT_THAT(b("SELECT queue_wait('q', 1); SELECT * FROM q"), ElementsAre("1", "2"));
}

TEST_F(Q4mContract, AnInsertWakesAWaiter) {
  a("DELETE FROM q LIMIT 3");
  auto woken = std::async(std::launch::async,
                          [&] { return a("SELECT queue_wait('q', 40); SELECT * FROM q"); });
  b("INSERT INTO q VALUES (4)");
  EXPECT_THAT(woken.get(), ElementsAre("1", "4"));
}

TEST_F(Q4mContract, OwnerModeOutlastsATimeOut) {
  a("DELETE FROM q LIMIT 3");
  EXPECT_THAT(a("SELECT queue_wait('q', 0)"), ElementsAre("0"));
  b("INSERT INTO q VALUES (4)");
  EXPECT_THAT(a("SELECT * FROM q"), IsEmpty());
  EXPECT_THAT(a("SELECT queue_abort(); SELECT * FROM q"), ElementsAre("1", "4"));
}

TEST_F(Q4mContract, WaitingOnAMissingTableIsNullAndAbortingThenAnError) {
  EXPECT_THAT(a("SELECT queue_wait('missing', 0)"), ElementsAre("NULL"));
  EXPECT_THROW(a("SELECT queue_abort()"), SqlError);
}

TEST_F(Q4mContract, ASecondWaitOrAnEndDeletesTheOwnedRow) {
  a("SELECT queue_wait('q', 1); SELECT queue_wait('q', 1); SELECT queue_end()");
  EXPECT_THAT(b("SELECT * FROM q"), ElementsAre("3"));
}

TEST_F(Q4mContract, AnAbortOrADisconnectReturnsTheRowToItsPlace) {
  a("SELECT queue_wait('q', 1); SELECT queue_abort()");
  Sql(host.login())("SELECT queue_wait('q', 1)");
  EXPECT_TRUE(eventually([&] { return b("SELECT * FROM q") == Lines{"1", "2", "3"}; }));
}

TEST_F(Q4mContract, ADeleteTakesTheOldestFreeMatchesAndEqualRowsAreKept) {
  b("INSERT INTO q VALUES (3), (3)");
  a("SELECT queue_wait('q', 1)");
  b("DELETE FROM q WHERE id IN (1, 2, 3) LIMIT 2");
  EXPECT_THAT(a("SELECT queue_abort(); SELECT * FROM q"), ElementsAre("1", "1", "3", "3"));
}

}  // namespace
}  // namespace weeklyd::test
