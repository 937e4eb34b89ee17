// The daemon as Prometheus and systemd see it.

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <set>

#include "support/site.h"

namespace weeklyd::test {
namespace {

using Metrics = EachEngine;
FOR_EACH_ENGINE(Metrics);

TEST_P(Metrics, DepthAndLagStayTrueThroughAnOutage) {
  shipped_tables();
  weekly.kill();
  queue()(
      "INSERT INTO diary_queue (diary_id, member_id, enqueued_at) VALUES (1, 1, NOW() - INTERVAL "
      "1000 SECOND)");
  post(queue(), 2, 45'000);
  start();
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_queue_rows") == 45'000; }));
  EXPECT_NEAR(daemon->metric("weeklyd_queue_lag_seconds").value_or(0), 1100, 101);
  EXPECT_NEAR(daemon->metric("weeklyd_queue_bytes").value_or(0), 45'000 * 100, 45'000 * 40);
  ASSERT_TRUE(daemon->reaches("holding"));
  EXPECT_EQ(daemon->metric("weeklyd_server_up", "{server=\"weekly\"}"), 0);
  EXPECT_TRUE(
      eventually([&] { return daemon->metric("weeklyd_server_up", "{server=\"queue\"}") == 1; }));
  EXPECT_EQ(http_get(daemon->config().metrics_port(), "/healthz").status, 200);

  queue()("DELETE FROM diary_queue WHERE diary_id BETWEEN 21001 AND 22000");
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_queue_rows") == 44'000; }));
  weekly.start();
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_queue_rows") == 0; }));
  EXPECT_EQ(
      daemon->metric("weeklyd_queue_lag_seconds", R"(pipeline="diary",queue="queue/diary_queue")"),
      0);
  EXPECT_EQ(daemon->metric("weeklyd_delivery_latency_seconds_count"), 44'000);
  EXPECT_EQ(daemon->metric("weeklyd_delivery_latency_seconds_bucket", R"(le="300")"), 43'999);
}

TEST_P(Metrics, TheLagNeverDipsWhileOldRowsAreBeingDeleted) {
  tables("id INT, enqueued_at TIMESTAMP NULL", "id INT PRIMARY KEY");
  std::string rows = "(1, '2020-01-01')";
  for (int i = 1; i < 10'000; ++i) rows += ",(1, '2020-01-01')";
  for (int i = 0; i < 8; ++i) enqueue(rows);
  weekly.kill();
  start();
  std::jthread deleter([this](const std::stop_token& stop) {
    Sql other(host.login());
    for (int i = 0; i < 1500 && !stop.stop_requested(); ++i)
      other("DELETE FROM diary_queue LIMIT 50");
  });
  std::set<double> lags;
  EXPECT_TRUE(eventually([&] {
    if (const auto lag = daemon->metric("weeklyd_queue_lag_seconds")) lags.insert(*lag);
    return lags.size() >= 4;
  }));
  EXPECT_THAT(lags, ::testing::Each(::testing::Gt(1e6)));
}

TEST_P(Metrics, WithNoEnqueueTimeTheLagCountsFromFirstSight) {
  tables("id INT", "id INT PRIMARY KEY");
  weekly.kill();
  start();
  const TimePoint before = Clock::now();
  enqueue("(1)");
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_queue_lag_seconds") > 1.5; }));
  const auto lag = daemon->metric("weeklyd_queue_lag_seconds");
  EXPECT_LE(lag, to_seconds(Clock::now() - before));
}

TEST_P(Metrics, FiguresOfAHungQueueServerAreAbsentAndScrapesGoOn) {
  shipped_tables();
  Proxy& proxy = intercept_queue();
  queue_keys = "timeout: 1h";
  start();
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_queue_rows") == 0; }));
  proxy.freeze(true);
  ASSERT_TRUE(eventually([&] { return !daemon->metric("weeklyd_queue_rows"); }));
  EXPECT_EQ(daemon->metric("weeklyd_queue_lag_seconds"), std::nullopt);
  EXPECT_EQ(daemon->metric("weeklyd_dead_letters"), std::nullopt);
  EXPECT_EQ(daemon->metric("weeklyd_rows_total"), 0);
  proxy.freeze(false);
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_queue_rows") == 0; }));
}

/// A daemon needs no server to start.
std::string serverless_yaml() {
  const Port nobody;
  return fmt::format(
      "servers:\n{}pipelines:\n  p: {{from: {{server: s, table: q}}, to: {{server: s, table: t}}}}",
      server_yaml("s", {.port = nobody.number(), .database = "d"}));
}

TEST(MetricsPort, SilentClientsDoNotBlockAScrape) {
  const Daemon daemon(serverless_yaml());
  std::vector<Descriptor> silent(20);
  for (Descriptor& client : silent) client = connect_to(daemon.config().metrics_port());
  EXPECT_THAT(http_get(daemon.config().metrics_port(), "/metrics").body,
              HasSubstr("weeklyd_consumer_state"));
  EXPECT_EQ(http_get(daemon.config().metrics_port(), "/etc/passwd").status, 404);
}

TEST(MetricsPort, ABusyPortIsAnErrorThatNamesTheCause) {
  const ConfigFile config(serverless_yaml());
  const Descriptor squatter = listen_on(config.metrics_port());
  const Outcome outcome = config.run({"run"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("Address already in use"));
}

TEST(Systemd, HearsReadyStatusAndWatchdogDuringAnOutage) {
  const TempDir folder;
  const Descriptor manager(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  (folder / "notify").string().copy(address.sun_path, sizeof address.sun_path - 1);
  ASSERT_EQ(bind(manager.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  std::string heard;
  const auto hears = [&](std::string_view text, std::size_t times) {
    return eventually([&] {
      std::array<char, 4096> message{};
      while (recv(manager.get(), message.data(), message.size() - 1, 0) > 0) {
        heard.append(message.data()).append("\n");
        message.fill(0);
      }
      return occurrences(heard, text) >= times;
    });
  };

  Daemon daemon(serverless_yaml(),
                {{"NOTIFY_SOCKET", folder / "notify"}, {"WATCHDOG_USEC", "600000"}});
  EXPECT_TRUE(hears("READY=1", 1));
  EXPECT_TRUE(hears("WATCHDOG=1\nSTATUS=1 holding; backlog unknown; s/q: server s (127.0.0.1:", 3));
  EXPECT_EQ(daemon.stop(), 0);
  EXPECT_TRUE(hears("STOPPING=1", 1));
}

TEST(Systemd, TheJournalGetsPrioritiesAndNoTimes) {
  const ConfigFile config(serverless_yaml());
  const fs::path log = config.folder() / "journal";
  write_file(log, "");
  struct stat file{};
  ASSERT_EQ(stat(log.c_str(), &file), 0);
  const Process daemon({program(), "-c", config.path(), "run"}, log,
                       {{"JOURNAL_STREAM", fmt::format("{}:{}", file.st_dev, file.st_ino)}});
  EXPECT_TRUE(
      eventually([&] { return occurrences('\n' + daemon.output(), "\n<3>p s/q: holding") == 1; }));
}

TEST(Systemd, TheUnitsAreValid) {
  const TempDir folder;
  for (const std::string unit : {"weeklyd.service", "weeklyd-idgen.service"}) {
    write_file(folder / unit,
               replaced(read_file(source_path("systemd/" + unit)), "/usr/bin/weeklyd", program()));
    // It exits 0 on an unknown key, so only silence is success.
    EXPECT_EQ(execute({"systemd-analyze", "verify", "--man=no", folder / unit}).output, "");
  }
}

}  // namespace
}  // namespace weeklyd::test
