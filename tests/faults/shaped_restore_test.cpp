// The JSON recipe against a model, while its destination fails.

#include "support/events.h"

namespace weeklyd::test {
namespace {

class ShapedRestore : public Site,
                      public ::testing::WithParamInterface<std::tuple<Engine, Flavour>> {
 protected:
  ShapedRestore() : Site(std::get<0>(GetParam())) {}

  ::testing::AssertionResult comes_to_match() {
    eventually([&] { return host.depth("events") == 0 && events.are_in(destination()); });
    return events.are_in(destination());
  }

  Events events;
};

INSTANTIATE_TEST_SUITE_P(, ShapedRestore,
                         ::testing::Combine(::testing::Values(Engine::Q4m, Engine::InnoDb),
                                            ::testing::Values(Flavour::MariaDb, Flavour::MySql)),
                         named({"Q4MIntoMariaDB", "Q4MIntoMySQL", "InnoDBIntoMariaDB",
                                "InnoDBIntoMySQL"}));

TEST_P(ShapedRestore, EqualsItsModelAfterAnOutageAndARestore) {
  if (std::get<1>(GetParam()) == Flavour::MySql && !weekly.become("8.4"))
    GTEST_SKIP() << "it needs MySQL 8.4";
  if (weekly.is_mysql_5()) GTEST_SKIP() << kNoJsonValue;
  weekly.restart({"--default-time-zone=+09:00"});
  start_with(create_event_tables(host, weekly));
  events.post(queue(), 2000);
  ASSERT_TRUE(comes_to_match());
  const TempDir backups;
  weekly.copy_data(backups / "first");

  events.post(queue(), 6000);
  ASSERT_TRUE(eventually([&] { return host.depth("events") < 6000; }));
  weekly.kill();
  events.post(queue(), 2000);
  ASSERT_TRUE(daemon->reaches("holding"));
  weekly.start();
  ASSERT_TRUE(comes_to_match());

  weekly.replace_data(backups / "first");
  events.post(queue(), 2000);
  EXPECT_TRUE(comes_to_match());
  EXPECT_GE(daemon->metric("weeklyd_rows_total", "redelivered"), 8000);
  EXPECT_EQ(daemon->metric("weeklyd_journal_gap"), 0);
  EXPECT_EQ(host.dead_letters(), 0);
}

}  // namespace
}  // namespace weeklyd::test
