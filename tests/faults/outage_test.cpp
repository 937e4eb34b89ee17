// A server goes away in one manner or another: rows wait, the log says why once, and delivery
// resumes by itself.

#include <csignal>

#include "support/site.h"

namespace weeklyd::test {
namespace {

using Outage = EachEngine;
FOR_EACH_ENGINE(Outage);

TEST_P(Outage, TheDestinationIsDownAtStartAndKilledLater) {
  shipped_tables();
  weekly.kill();
  post(queue(), 1, 100);
  Proxy& proxy = intercept_destination();
  proxy.at(kCommit, Proxy::Fault::Stall, 2);
  start();
  ASSERT_TRUE(holds(100, "server weekly"));
  EXPECT_EQ(occurrences(daemon->log(), "holding rows"), 1);
  weekly.start();
  ASSERT_TRUE(has_all(100));
  EXPECT_TRUE(daemon->logs("delivering again"));

  post(queue(), 101, 20'000);
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  weekly.kill();
  proxy.release();
  ASSERT_TRUE(daemon->retries(4));
  EXPECT_EQ(occurrences(daemon->log(), "holding rows"), 2);
  weekly.start();
  EXPECT_TRUE(has_all(20'000));
}

TEST_P(Outage, TheQueueServerGoesAwayOrHangs) {
  shipped_tables();
  Proxy& proxy = intercept_queue();
  queue_keys = "timeout: 2s";
  proxy.take_down(true);
  post(queue(), 1, 100);
  start();
  ASSERT_TRUE(holds(100, "server queue"));
  proxy.take_down(false);
  ASSERT_TRUE(has_all(100));
  ASSERT_TRUE(daemon->reaches("idle"));

  proxy.freeze(true);
  ASSERT_TRUE(daemon->reaches("holding"));
  post(queue(), 101, 200);
  proxy.freeze(false);
  EXPECT_TRUE(has_all(200));
}

class Destination : public Site {
 protected:
  Destination() { shipped_tables(); }

  /// Breaks the destination while the daemon is connected, and mends it later.
  void expect_hold(const std::string& harm, std::string_view reason, const std::string& cure,
                   Fault fault = Fault::Checkable) {
    start();
    ASSERT_TRUE(daemon->reaches("idle"));
    destination().rows(harm);
    post(queue(), 1, 600);
    ASSERT_TRUE(holds(600, reason, fault));
    EXPECT_EQ(occurrences(daemon->log(), reason), 1);
    destination().rows(cure);
    EXPECT_TRUE(has_all(600));
  }

  void expect_hold_while_frozen() {
    start();
    ASSERT_TRUE(daemon->reaches("idle"));
    weekly.freeze();
    post(queue(), 1, 100);
    ASSERT_TRUE(holds(100, "no answer for 2s"));
    EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_server_up", "\"weekly\"") == 0; }));
    weekly.thaw();
    ASSERT_TRUE(has_all(100));
    EXPECT_THAT(daemon->log(), Not(HasSubstr("server queue")));
  }

  /// Restarts the destination with a certificate for `name`, which is its own CA.
  void serve_tls(const std::string& name) {
    weekly.restart(make_certificate(keys, name));
    destination_keys = "timeout: 2s, tls_ca: " + (keys / "ca.pem").string();
  }

  TempDir keys;
};

TEST_F(Destination, IsReadOnly) {
  expect_hold("SET GLOBAL read_only = 1", "holding rows", "SET GLOBAL read_only = 0");
  EXPECT_THAT(daemon->log(), HasSubstr("read-only"));
}

TEST_F(Destination, LosesItsTable) {
  expect_hold("RENAME TABLE weekly_diary TO away", "doesn't exist",
              "RENAME TABLE away TO weekly_diary");
}

TEST_F(Destination, LosesAGrant) {
  destination()(
      "REVOKE INSERT ON diary.* FROM weeklyd; GRANT INSERT ON weekly_diary TO weeklyd;"
      "GRANT CREATE, INSERT ON zz_weeklyd_checkpoints TO weeklyd");
  expect_hold("REVOKE INSERT ON weekly_diary FROM weeklyd", "INSERT command denied",
              "GRANT INSERT ON weekly_diary TO weeklyd");
}

TEST_F(Destination, IsLocked) {
  destination_keys = "timeout: 3s";
  expect_hold("LOCK TABLES weekly_diary READ", "Lock wait timeout", "UNLOCK TABLES",
              Fault::ShownByRows);
}

TEST_F(Destination, IsFull) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << "MySQL 5.7.20 drops the connection instead";
  if (!SmallDisk::available()) GTEST_SKIP() << "it needs a tmpfs";
  const SmallDisk& disk = weekly.move_to_small_disk(200 << 20);
  start();
  ASSERT_TRUE(daemon->reaches("idle"));
  disk.leave_free(0);
  post(queue(), 1, 20'000);
  ASSERT_TRUE(is_holding("is full", Fault::ShownByRows));
  EXPECT_EQ(host.dead_letters(), 0);
  disk.make_room();
  EXPECT_TRUE(has_all(20'000));
}

TEST_F(Destination, IsFrozen) {
  destination_keys = queue_keys = "timeout: 2s";
  expect_hold_while_frozen();
}

TEST_F(Destination, IsFrozenUnderTls) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kTlsTooOld;
  serve_tls("IP:127.0.0.1");
  destination()("ALTER USER weeklyd REQUIRE SSL");
  expect_hold_while_frozen();
}

TEST_F(Destination, AStopDoesNotWaitForAFrozenServer) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kTlsTooOld;
  serve_tls("IP:127.0.0.1");
  for (const std::string& tls :
       {"tls_ca: " + (keys / "ca.pem").string(), std::string("tls: off")}) {
    destination_keys = "timeout: 1h, " + tls;
    start();
    ASSERT_TRUE(daemon->reaches("idle"));
    weekly.freeze();
    post(queue(), 1, 10);
    EXPECT_EQ(daemon->stop(), 0);
    daemon->restart();  // Now it is in the handshake.
    EXPECT_EQ(daemon->stop(), 0);
    EXPECT_EQ(depth(), 10);
    weekly.thaw();
    daemon->restart();
    EXPECT_TRUE(has_all(10));
  }
}

class Failover : public Destination {
 protected:
  Failover() {
    second.sql().load(read_file(source_path("sql/weekly.sql")));
    second.sql()("SET GLOBAL read_only = 1");
    daemon = std::make_unique<Daemon>(
        replaced(yaml(), fmt::format("host: 127.0.0.1, port: {}", weekly.port()),
                 fmt::format("timeout: 2s, host: ['127.0.0.1:{}', '127.0.0.1:{}']", weekly.port(),
                             second.port())));
    post(queue(), 1, 10);
    EXPECT_TRUE(has_all(10));
  }

  void expect_second_gets_new_rows() {
    second.sql()("SET GLOBAL read_only = 0");
    post(queue(), 11, 20);
    ASSERT_TRUE(drained());
    EXPECT_EQ(diaries_in(second.sql(), "weekly_diary WHERE diary_id > 10"),
              lines_of(diaries(11, 20)));
  }

  Server second;
};

TEST_F(Failover, TheOldPrimaryAnswersReadOnly) {
  destination()("SET GLOBAL read_only = 1");
  expect_second_gets_new_rows();
}

TEST_F(Failover, TheOldPrimaryHangs) {
  weekly.freeze();
  expect_second_gets_new_rows();
}

TEST_F(Failover, TheRepairedPrimaryBootsWritableBesideTheNewOne) {
  weekly.kill();
  expect_second_gets_new_rows();
  weekly.start();
  ASSERT_TRUE(daemon->logs("several writable hosts"));
  post(queue(), 21, 30);
  ASSERT_TRUE(holds(10, "several writable hosts"));
  destination()("SET GLOBAL read_only = 1");
  ASSERT_TRUE(drained());
  EXPECT_EQ(second.sql().count("weekly_diary WHERE diary_id > 10"), 20);
  EXPECT_EQ(destination().count("weekly_diary"), 10);
}

using QueueServer = Site;

TEST_F(QueueServer, IsKilledInTheMiddleOfABacklog) {
  shipped_tables();
  post(queue(), 1, 30'000);
  Proxy& proxy = intercept_destination();
  proxy.at(kCommit, Proxy::Fault::Stall, 2);
  start();
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  host.server().kill();
  proxy.release();
  ASSERT_TRUE(daemon->reaches("holding"));
  host.server().start();
  EXPECT_TRUE(has_all(30'000));
}

TEST_F(QueueServer, WithoutDeleteNothingIsDeliveredOverAndOver) {
  shipped_tables();
  queue()(
      "REVOKE DELETE ON diary.* FROM weeklyd; GRANT DELETE ON diary_queue TO weeklyd;"
      "REVOKE DELETE ON diary_queue FROM weeklyd");
  post(queue(), 1, 10);
  start();
  ASSERT_TRUE(holds(10, "DELETE command denied"));
  EXPECT_THAT(delivered(), IsEmpty());
  queue()("GRANT DELETE ON diary.* TO weeklyd");
  EXPECT_TRUE(has_all(10));
}

}  // namespace
}  // namespace weeklyd::test
