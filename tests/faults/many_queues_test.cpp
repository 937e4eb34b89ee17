// Many queues in one daemon, within the usual limits on connections and threads.

#include "support/site.h"

namespace weeklyd::test {
namespace {

using ManyQueues = Site;

TEST_F(ManyQueues, EightyFitTheDefaultConnectionsWithAllTheirFigures) {
  shipped_tables();
  std::string queues;
  for (long i = 1; i < 80; ++i) {
    host.create_shipped(fmt::format("queue{}", i));
    post(queue(), i, i, fmt::format("queue{}", i));
    queues += fmt::format(", {{server: queue, table: queue{}}}", i);
  }
  for (Sql* server : {&queue(), &destination()}) server->rows("SET GLOBAL max_connections = 151");
  daemon = std::make_unique<Daemon>(replaced(yaml(), "}]", '}' + queues + ']'));
  ASSERT_TRUE(comes_to_have(79));
  EXPECT_TRUE(eventually([&] {
    return occurrences(http_get(daemon->config().metrics_port(), "/metrics").body,
                       "\nweeklyd_queue_lag_seconds{") == 80;
  }));
  EXPECT_LE(queue().status("Threads_connected"), 80 + 7);
  EXPECT_LE(destination().status("Threads_connected"), 80 + 3);
  EXPECT_THAT(command({"check"}).output, HasSubstr("weeklyd takes 85 of its 151 connections"));
  EXPECT_EQ(command({"pause"}).status, 0);
  EXPECT_EQ(queue().status("Connection_errors_max_connections"), 0);
}

TEST_F(ManyQueues, ALimitOnThreadsHoldsThoseThatCannotStartUntilItIsLifted) {
  shipped_tables();
  std::string queues;
  for (long i = 1; i <= 12; ++i) {
    host.create_shipped(fmt::format("queue{}", i));
    post(queue(), i, i, fmt::format("queue{}", i));
    queues += fmt::format(", {{server: queue, table: queue{}}}", i);
  }
  // Root knows no limit on processes, so it is the room for stacks that runs out: 12 of 1 GiB.
  daemon = std::make_unique<Daemon>(
      replaced(yaml(), "}]", '}' + queues + ']'), Environment(),
      Lines{"prlimit", "--stack=1073741824", "--as=13500000000:unlimited"});
  ASSERT_TRUE(daemon->logs("cannot start a thread"));
  ASSERT_TRUE(eventually([&] { return destination().count("weekly_diary") > 0; }));
  EXPECT_THAT(command({"status"}).output, HasSubstr("(holding): cannot start a thread"));
  ASSERT_EQ(execute({"prlimit", "--as=unlimited", "--pid", std::to_string(daemon->process().pid())})
                .status,
            0);
  EXPECT_TRUE(comes_to_have(12));
}

}  // namespace
}  // namespace weeklyd::test
