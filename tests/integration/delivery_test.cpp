// Rows get from queues to destinations: keys, versions, deletions and the column options.

#include "support/site.h"

namespace weeklyd::test {
namespace {

using Delivery = EachEngine;
FOR_EACH_ENGINE(Delivery);

TEST_P(Delivery, DrainsABacklogAndThenWakesForOneRow) {
  shipped_tables();
  post(queue(), 1, 25'000);
  start();
  ASSERT_TRUE(has_all(25'000));
  ASSERT_TRUE(daemon->reaches("idle"));
  post(queue(), 25'001, 25'001);
  EXPECT_TRUE(has_all(25'001));
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "written"), 25'001);
  EXPECT_EQ(daemon->metric("weeklyd_errors_total"), 0);
  EXPECT_EQ(daemon->stop(), 0);
}

TEST_P(Delivery, AnIdAndATitleNeedNoOptionsAndKeepTheirOrder) {
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title TEXT");
  enqueue("(1, 'a'), (2, 'x'), (1, 'b'), (1, 'a'), (2, 'x'), (3, NULL), (2, '')");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|a", "2|", "3|NULL"));
}

TEST_P(Delivery, TheNewestVersionStandsAndATieGoesToTheLaterRow) {
  tables("id INT, version INT, title TEXT", "id INT PRIMARY KEY, version INT, title TEXT");
  destination()("INSERT INTO weekly_diary VALUES (3, 9, 'nine'), (4, NULL, 'none')");
  enqueue(
      "(1, 2, 'two'), (1, 1, 'one'), (2, 5, 'first'), (2, 5, 'second'), (3, 8, 'eight'), (4, 1, "
      "'one')");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|2|two", "2|5|second", "3|9|nine", "4|1|one"));
}

TEST_P(Delivery, WriteDeleteWriteOfOneIdInOneBatch) {
  tables("id INT, rev INT, gone TINYINT, title TEXT",
         "id INT PRIMARY KEY, rev INT, title TEXT NOT NULL");
  destination()("INSERT INTO weekly_diary VALUES (4, 7, 'newer')");
  enqueue(
      "(1, 1, 0, 'a'), (1, 2, 1, NULL), (1, 3, 0, 'c'), (2, 1, NULL, 'a'), (2, 2, 1, NULL),"
      "(3, 1, 1, NULL), (4, 6, 1, NULL)");
  start("version: rev, delete_when: gone");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|3|c", "4|7|newer"));
  EXPECT_EQ(host.dead_letters(), 0);
}

TEST_P(Delivery, ColumnsAreRenamedAndIgnored) {
  tables("id INT, `he``ad line` TEXT, trace_id INT, queued INT",
         "diary_id INT PRIMARY KEY, `題 名` TEXT, trace_id INT DEFAULT 7");
  enqueue("(1, 'a', 99, UNIX_TIMESTAMP())");
  start("columns: {ID: diary_id, 'he`ad line': 題 名}, ignore: [trace_id], enqueued_at: queued");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|a|7"));
  EXPECT_EQ(daemon->metric("weeklyd_delivery_latency_seconds_count"), 1);
}

TEST_P(Delivery, AColumnAddedToTheQueueHoldsItUntilItHasAPlace) {
  tables("id INT", "id INT PRIMARY KEY");
  start();
  ASSERT_TRUE(daemon->reaches("idle"));
  host.alter("diary_queue", "ADD mood VARCHAR(9)");
  queue()("INSERT INTO diary_queue (id, mood) VALUES (1, 'glad')");
  ASSERT_TRUE(holds(1, "column mood of queue/diary_queue has no place"));
  destination()("ALTER TABLE weekly_diary ADD mood VARCHAR(9)");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|glad"));
}

TEST_P(Delivery, SeveralQueuesHostsAndPipelinesShareOneDaemon) {
  shipped_tables();
  host.create_shipped("second");
  QueueHost other(Engine::InnoDb);
  other.create_shipped();
  other.create("likes", "id INT");
  destination()("CREATE TABLE likes (id INT PRIMARY KEY)");
  post(queue(), 1, 3000);
  post(queue(), 2001, 5000, "second");
  post(other.sql(), 4001, 7000);
  other.sql()("INSERT INTO likes (id) VALUES (8)");
  daemon = std::make_unique<Daemon>(
      fmt::format("servers:\n{}{}{}pipelines:\n"
                  "  diary: {{from: [{}, {}, {}], to: {{server: weekly, table: weekly_diary}}}}\n"
                  "  likes: {{from: {}, to: {{server: weekly, table: likes}}}}",
                  server_yaml("a", host.login()), server_yaml("b", other.login()),
                  server_yaml("weekly", weekly.user()), queue_yaml("a", host, "diary_queue"),
                  queue_yaml("a", host, "second"), queue_yaml("b", other, "diary_queue"),
                  queue_yaml("b", other, "likes")));
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_rows_total", "written") == 9001; }));
  EXPECT_TRUE(has_all(7000));
  EXPECT_THAT(destination()("SELECT * FROM likes"), ElementsAre("8"));
}

TEST_P(Delivery, MemoryStaysBoundedWhenSmallRowsAreFollowedByLargeOnes) {
  tables("id INT, body MEDIUMBLOB", "id INT PRIMARY KEY, body MEDIUMBLOB");
  enqueue("(0, '')");
  for (int id = 1; id <= 300; ++id) enqueue(fmt::format("({}, REPEAT('x', 500000))", id));
  start();
  ASSERT_TRUE(drained());
  EXPECT_EQ(destination().count("weekly_diary WHERE body = REPEAT('x', 500000)"), 300);
  EXPECT_THAT(command({"replay", "--since", "1h"}).output, HasSubstr("301 rows delivered again"));
  EXPECT_LT(daemon->process().peak_memory(), 64U << 20U);
}

using HugeRows = Site;

TEST_F(HugeRows, EachLargerThanAWindowGoOneByOne) {
  for (Server* server : {&host.server(), &weekly}) server->restart({"--max-allowed-packet=64M"});
  tables("id INT, body LONGBLOB", "id INT PRIMARY KEY, body LONGBLOB");
  enqueue("(1, REPEAT('x', 9000000)), (2, REPEAT('x', 34000000)), (3, 'x')");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id, LENGTH(body)"), ElementsAre("1|9000000", "2|34000000", "3|1"));
}

using Keys = Site;

TEST_F(Keys, ADestinationWithNoUniqueKeyIsRefusedUntilItHasOne) {
  tables("id INT", "n INT AUTO_INCREMENT PRIMARY KEY, id INT");
  enqueue("(1), (1)");
  start();
  ASSERT_TRUE(holds(2, "no unique key"));
  destination()("ALTER TABLE weekly_diary ADD UNIQUE (id)");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id"), ElementsAre("1"));
}

TEST_F(Keys, AKeyDroppedBetweenTwoBatchesIsNoticedBeforeTheCommit) {
  tables("id INT", "id INT, UNIQUE KEY k (id)");
  Proxy& proxy = intercept_destination();
  proxy.at("INSERT INTO `weekly_diary`", Proxy::Fault::Stall);
  enqueue("(1), (1)");
  start();
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  destination()("ALTER TABLE weekly_diary DROP KEY k");
  proxy.release();
  ASSERT_TRUE(holds(2, "no unique key"));
  EXPECT_THAT(delivered(), IsEmpty());
}

TEST_F(Keys, ASecondUniqueKeyNeverMakesARowOverwriteAnother) {
  tables("id INT, slug VARCHAR(9), title TEXT",
         "id INT PRIMARY KEY, slug VARCHAR(9) UNIQUE, title TEXT");
  enqueue(
      "(1, 'a', 'one'), (2, 'a', 'thief'), (3, 'c', 'three'), (3, 'a', 'thief'), (1, 'b', "
      "'moved')");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|b|moved", "3|c|three"));
  EXPECT_THAT(queue()("SELECT error_code FROM weeklyd_dead_letters"), ElementsAre("1062", "1062"));
}

TEST_F(Keys, KeysThatTheCollationMakesEqualAreOneRow) {
  tables("name VARCHAR(9), version INT",
         "name VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, version INT");
  enqueue("('ann', 1), ('ANN', 3), ('Ann', 2)");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("ANN|3"));
}

TEST_F(Keys, ATimeInTheKeyIsNotMovedByOnUpdate) {
  tables("id INT, at TIMESTAMP NULL, title TEXT",
         "id INT, at TIMESTAMP DEFAULT NOW() ON UPDATE NOW(), title TEXT, PRIMARY KEY (id, at)");
  enqueue("(1, '2026-01-01', 'a'), (1, '2026-01-01', 'b'), (1, '2026-01-01', 'c')");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|2026-01-01 00:00:00|c"));
}

TEST_F(Keys, TheSequencesOfTwoQueuesAreNoKey) {
  tables("title TEXT", "queue_id BIGINT UNSIGNED PRIMARY KEY, title TEXT");
  host.create("second", "title TEXT");
  enqueue("('a')");
  daemon = std::make_unique<Daemon>(replaced(yaml(), "}]", "}, {server: queue, table: second}]"));
  EXPECT_TRUE(holds(1, "which each queue counts from 1"));
}

TEST_F(Keys, KeysThatOnlyTheDestinationTakesForEqualAreNotMerged) {
  tables("name VARCHAR(9) COLLATE utf8mb4_bin, gone INT",
         "name VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY");
  enqueue("('aB', 0), ('Ab', 0), ('AB', 1)");
  start("delete_when: gone");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("aB"));
  EXPECT_EQ(host.dead_letters(), 1);
}

TEST_F(Keys, ZeroIsAKeyAndNullIsNot) {
  tables("id INT", "id INT AUTO_INCREMENT PRIMARY KEY");
  enqueue("(0), (NULL), (5)");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("0", "5"));
  EXPECT_EQ(host.dead_letters(), 1);
}

TEST_F(Keys, AQueueThatIsItsOwnDestinationUnderAnotherNameIsRefused) {
  destination()("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY); INSERT INTO t VALUES (1)");
  daemon = std::make_unique<Daemon>(fmt::format(
      "servers:\n{}{}pipelines:\n  p: {{from: {{server: a, table: t}}, to: {{server: b, table: "
      "t}}}}",
      server_yaml("a", weekly.user()), server_yaml("b", intercept_destination().login())));
  ASSERT_TRUE(daemon->logs("a/t and b/t are one table"));
  EXPECT_EQ(destination().count("t"), 1);
}

using InnoDbQueue = Site;

TEST_F(InnoDbQueue, AKeyThatCommitsLateIsStillDelivered) {
  queue()("SET GLOBAL TRANSACTION ISOLATION LEVEL READ UNCOMMITTED");
  shipped_tables();
  Sql slow(host.login());
  slow("BEGIN");
  post(slow, 1, 1);
  post(queue(), 2, 2000);
  start();
  ASSERT_TRUE(
      eventually([&] { return destination().count("weekly_diary") == 1999 && depth() == 0; }));
  slow("COMMIT");
  EXPECT_TRUE(has_all(2000));
  EXPECT_EQ(daemon->metric("weeklyd_errors_total"), 0);
}

TEST_F(InnoDbQueue, ProducersNeverWaitForItsDeletes) {
  shipped_tables();
  start();
  const auto lock_waits = [&] {
    return queue().value("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_waits'");
  };
  const std::string before = lock_waits();
  const auto produce = [&](long first) {
    Sql producer(host.login());
    for (long id = first; id < first + 3000; id += 10) {
      producer("BEGIN");
      post(producer, id, id + 4);
      post(producer, id + 5, id + 9);
      producer("COMMIT");
    }
  };
  {
    const std::jthread one(produce, 1);
    const std::jthread two(produce, 3001);
  }
  EXPECT_TRUE(has_all(6000));
  EXPECT_EQ(lock_waits(), before);
}

TEST_F(InnoDbQueue, AKeyReusedAfterATruncateIsNotDeletedUnread) {
  tables("id INT", "id INT PRIMARY KEY");
  enqueue("(1)");
  Proxy& proxy = intercept_destination();
  proxy.at(kCommit, Proxy::Fault::Stall);
  start();
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  queue()("TRUNCATE diary_queue");
  enqueue("(2)");
  proxy.release();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1", "2"));
}

TEST_F(InnoDbQueue, WorksUnderAStatementBasedBinaryLog) {
  host.server().restart({"--log-bin=log", "--server-id=1", "--binlog-format=STATEMENT"});
  shipped_tables();
  post(queue(), 1, 10);
  start();
  EXPECT_TRUE(has_all(10));
}

}  // namespace
}  // namespace weeklyd::test
