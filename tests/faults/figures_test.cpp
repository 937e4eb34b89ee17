// One costly figure must neither load the server nor take the others with it.

#include "support/site.h"

namespace weeklyd::test {
namespace {

using Figures = Site;

TEST_F(Figures, ManyDeadLettersAreCountedCheaplyAndALockOnThemCostsNoOtherFigure) {
  if (!queue().is_mariadb()) GTEST_SKIP() << "it needs MariaDB's sequences";
  shipped_tables();
  queue().load(read_file(source_path("sql/dead_letters.sql")));
  queue()(
      "INSERT INTO weeklyd_dead_letters SELECT seq, 'diary', 'diary_queue', NOW(), 1406, '', "
      "LPAD(seq, 32, '0'), 0, '' FROM seq_1_to_300000");
  Proxy& proxy = intercept_queue();
  start();
  const auto counts = [&](double letters) {
    return eventually([&] { return daemon->metric("weeklyd_dead_letters") == letters; });
  };
  ASSERT_TRUE(counts(300'000));
  proxy.record();
  const long before = queue().status("Handler_read_next");
  const auto readings = [&] {
    return static_cast<long>(occurrences(proxy.requests(), "OFFSET")) / 2;
  };
  ASSERT_TRUE(eventually([&] { return readings() >= 3; }));
  const long steps = queue().status("Handler_read_next") - before;
  EXPECT_LT(steps / (readings() + 1), 35'000);
  queue()("DELETE FROM weeklyd_dead_letters WHERE id % 1000 = 0");
  EXPECT_TRUE(counts(299'700));

  queue()("LOCK TABLES weeklyd_dead_letters WRITE");
  EXPECT_TRUE(eventually([&] {
    return !daemon->metric("weeklyd_dead_letters") && daemon->metric("weeklyd_queue_rows") == 0;
  }));
}

TEST_F(Figures, AQueueThatIsLockedCostsNoOtherItsFigures) {
  shipped_tables();
  std::string queues;
  for (int i = 0; i < 7; ++i) {
    host.create_shipped(fmt::format("queue{}", i));
    queues += fmt::format(", {{server: queue, table: queue{}}}", i);
  }
  queue()("LOCK TABLES diary_queue WRITE");
  daemon = std::make_unique<Daemon>(replaced(yaml(), "}]", '}' + queues + ']'));
  EXPECT_TRUE(eventually([&] {
    return occurrences(http_get(daemon->config().metrics_port(), "/metrics").body,
                       "\nweeklyd_queue_rows{") == 7;
  }));
}

}  // namespace
}  // namespace weeklyd::test
