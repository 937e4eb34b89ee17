// Handshakes that fail or are abandoned, for which a server would ban the whole machine.

#include <csignal>

#include "support/site.h"

namespace weeklyd::test {
namespace {

class Handshakes : public Site {
 protected:
  Handshakes() { shipped_tables(); }

  /// Six queues, so that their consumers cannot each try for themselves unnoticed.
  [[nodiscard]] std::string many_queues() {
    std::string queues;
    for (int i = 0; i < 5; ++i) {
      host.create_shipped(fmt::format("queue{}", i));
      queues += fmt::format(", {{server: queue, table: queue{}}}", i);
    }
    return replaced(yaml(), "}]", '}' + queues + ']');
  }
};

TEST_F(Handshakes, ACertificateThatFailsIsTriedEverMoreRarelyUntilAReloadOrANewCa) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kTlsTooOld;
  const TempDir good;
  const TempDir bad;
  weekly.restart(make_certificate(good, "IP:127.0.0.1"));
  make_certificate(bad, "IP:127.0.0.1");
  Proxy& proxy = intercept_destination();
  destination_keys = "tls_ca: " + (bad / "ca.pem").string();
  post(queue(), 1, 10);
  const std::string text = many_queues();
  daemon = std::make_unique<Daemon>(text);
  ASSERT_TRUE(eventually([&] { return proxy.connections() == 4; }));
  EXPECT_GT(daemon->metric("weeklyd_errors_total"), 60);
  EXPECT_THAT(command({"status"}).output, HasSubstr("the next try is at 20"));
  EXPECT_EQ(occurrences(daemon->log(), "holding rows"), 6);

  // The next pauses are of 7 s and 10 s, in which each consumer would fail many more times.
  const int before = proxy.connections();
  daemon->config().rewrite(text);
  daemon->process().signal(SIGHUP);
  EXPECT_TRUE(daemon->retries(36) && proxy.connections() > before);
  const double errors = daemon->metric("weeklyd_errors_total").value_or(0);
  write_file(bad / "ca.pem", read_file(good / "ca.pem"));
  EXPECT_TRUE(has_all(10));
  EXPECT_LT(daemon->metric("weeklyd_errors_total"), errors + 60);
}

TEST_F(Handshakes, ACommandForManyQueuesTriesSuchAHostOnce) {
  Proxy& proxy = intercept_queue();
  queue_keys = "tls: verify";
  const ConfigFile config(many_queues());
  for (const Lines& words : {Lines{"status"}, {"pause"}, {"dead", "list"}, {"check"}}) {
    const int before = proxy.connections();
    EXPECT_EQ(config.run(words).status, 1);
    EXPECT_LE(proxy.connections() - before, 2) << words[0];
  }
}

TEST_F(Handshakes, AFrozenServerCollectsNoneAndIsUsedAsSoonAsItWakes) {
  destination_keys = "timeout: 1s";
  daemon = std::make_unique<Daemon>(many_queues());
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_consumer_state", "idle") == 6; }));
  const long before = destination().status("Aborted_connects");
  weekly.freeze();
  post(queue(), 1, 10);
  ASSERT_TRUE(daemon->retries(130));
  weekly.thaw();
  EXPECT_TRUE(has_all(10));
  EXPECT_LE(destination().status("Aborted_connects") - before, 5);
}

TEST_F(Handshakes, AReloadLeavesAFrozenServerForTheOneThatHasTakenItsAddress) {
  destination_keys = "timeout: 1s";
  Server successor;
  successor.sql().load(read_file(source_path("sql/weekly.sql")));
  Proxy& proxy = intercept_destination();
  start();
  ASSERT_TRUE(daemon->reaches("idle"));
  weekly.freeze();
  post(queue(), 1, 10);
  ASSERT_TRUE(daemon->retries(8));
  const int before = proxy.connections();
  daemon->process().signal(SIGHUP);
  ASSERT_TRUE(daemon->retries(4));
  EXPECT_GT(proxy.connections(), before);
  proxy.lead_to(successor.user());
  daemon->process().signal(SIGHUP);
  ASSERT_TRUE(drained());
  EXPECT_EQ(successor.sql().count("weekly_diary"), 10);
  weekly.thaw();
}

}  // namespace
}  // namespace weeklyd::test
