// Queues that are views, misspelt, partly hidden, replicated, or no queues at all.

#include "support/site.h"

namespace weeklyd::test {
namespace {

using QueueTables = EachEngine;
FOR_EACH_ENGINE(QueueTables);

TEST_P(QueueTables, AColumnThatTheUserMayNotSeeHoldsTheRows) {
  if (!host.has_own_server()) GTEST_SKIP() << "it changes grants";
  tables("id INT", "id INT PRIMARY KEY, mood TEXT");
  use_shipped_grants();
  if (host.is_stand_in()) queue()("GRANT EXECUTE ON diary.* TO weeklyd");
  queue()(
      "REVOKE SELECT ON diary_queue FROM weeklyd; GRANT SELECT (id{}) ON diary_queue TO weeklyd",
      GetParam() == Engine::InnoDb ? ", queue_id" : "");
  start();
  ASSERT_TRUE(daemon->reaches("idle"));
  host.alter("diary_queue", "ADD mood TEXT");
  queue()("INSERT INTO diary_queue (id, mood) VALUES (1, 'glad')");
  ASSERT_TRUE(holds(
      1, GetParam() == Engine::InnoDb ? "column mood of queue/diary_queue is hidden" : "denied"));
  queue()("GRANT SELECT ON diary_queue TO weeklyd");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|glad"));
}

TEST_P(QueueTables, ANameInAnotherCaseWorksWhereTheServerFoldsNames) {
  if (host.is_stand_in() || !host.has_own_server())
    GTEST_SKIP() << "it needs a real engine, restarted";
  if (!destination().is_mariadb()) GTEST_SKIP() << "MySQL 8 cannot change that setting";
  for (Server* server : {&host.server(), &weekly}) server->restart({"--lower-case-table-names=1"});
  shipped_tables();
  daemon = std::make_unique<Daemon>(
      replaced(replaced(yaml(), "diary_queue", "Diary_Queue"), "weekly_diary", "Weekly_Diary"));
  for (const long id : {1, 2}) {
    ASSERT_TRUE(daemon->reaches("idle"));
    post(queue(), id, id);
    ASSERT_TRUE(has_all(id));
  }
  EXPECT_EQ(daemon->metric("weeklyd_errors_total"), 0);
}

TEST_P(QueueTables, AViewWorksOverInnoDbAndHoldsOnceOverQ4m) {
  if (host.is_stand_in()) GTEST_SKIP() << "the stand-in is a view";
  host.create_shipped("under");
  queue()("CREATE VIEW diary_queue AS SELECT * FROM under");
  destination().load(read_file(source_path("sql/weekly.sql")));
  post(queue(), 1, 300, "under");
  const bool q4m = GetParam() == Engine::Q4m;
  daemon = std::make_unique<Daemon>(replaced(
      yaml(), "'diary_queue'", q4m ? "diary_queue, type: q4m" : "diary_queue, type: innodb"));
  EXPECT_TRUE(q4m ? holds(300, "is a view, on which queue_wait() cannot wait") : has_all(300));
  EXPECT_EQ(occurrences(daemon->log(), "holding rows"), q4m ? 1 : 0);
}

class Q4mTables : public Site {
 protected:
  Q4mTables() : Site(Engine::Q4m) { shipped_tables(); }
};

TEST_F(Q4mTables, OnAListOfHostsAreRefused) {
  post(queue(), 1, 1);
  const Port other;
  const Login& login = host.login();
  daemon = std::make_unique<Daemon>(replaced(
      yaml(), fmt::format("host: {}, port: {}", login.host, login.port),
      fmt::format("host: ['{}:{}', '127.0.0.1:{}']", login.host, login.port, other.number())));
  EXPECT_TRUE(holds(
      1, "from: [{server: queue1, table: diary_queue}, {server: queue2, table: diary_queue}]"));
}

TEST_F(Q4mTables, AWaitThatAlwaysFailsIsOneHold) {
  if (!host.is_stand_in()) GTEST_SKIP() << "only the stand-in can be made to fail so";
  queue()("CREATE OR REPLACE FUNCTION queue_wait(queue TEXT, seconds INT) RETURNS INT RETURN NULL");
  start();
  ASSERT_TRUE(holds(0, "error 1123", Fault::ShownByRows));
  ASSERT_TRUE(daemon->retries(10));
  EXPECT_EQ(occurrences(daemon->log(), "holding rows"), 1);
}

class LiveTable : public Site {
 protected:
  LiveTable() { shipped_tables(); }

  void add_children() {
    queue()(
        "CREATE TABLE photo (of_row BIGINT UNSIGNED, FOREIGN KEY (of_row) REFERENCES diary_queue "
        "(queue_id) ON DELETE CASCADE)");
  }
};

TEST_F(LiveTable, ThatOtherRowsCascadeFromIsRefused) {
  add_children();
  post(queue(), 1, 1);
  queue()("INSERT INTO photo VALUES (1)");
  start();
  EXPECT_TRUE(holds(1, "is a live table and no queue"));
  EXPECT_EQ(queue().count("photo"), 1);
}

TEST_F(LiveTable, ThatTheShippedGrantsHideIsFoundByTheQueryThatCheckPrints) {
  add_children();
  use_shipped_grants();
  const std::string report = command({"check"}).output;
  EXPECT_THAT(report, HasSubstr("cannot see the foreign keys of other tables"));
  const std::size_t query = report.find("SELECT");
  EXPECT_THAT(queue().rows(report.substr(query, report.find(';', query) - query)),
              ElementsAre("diary|photo"));
}

}  // namespace
}  // namespace weeklyd::test
