// The destination forgets commits while producers run flat out on two queue hosts. It must end up
// with every row all the same, and nobody runs a weeklyd command.

#include <csignal>

#include "support/producers.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

class Restore : public Site, public ::testing::WithParamInterface<const char*> {
 protected:
  Restore() : Site(Engine::Q4m) {
    shipped_tables();
    other.create_shipped();
  }

  [[nodiscard]] std::string two_hosts() const {
    return replaced(replaced(yaml(fmt::format("version: {}", GetParam())), "}]",
                             "}, {server: other, table: diary_queue}]"),
                    "pipelines:", server_yaml("other", other.login()) + "pipelines:");
  }

  void begin(const std::string& text, Duration pause = {}) {
    daemon = std::make_unique<Daemon>(text);
    producers.emplace(std::vector{host.login(), other.login()}, Producers::Options{.pause = pause});
    let_rows_flow();
  }

  void let_rows_flow() {
    for (const char* queue : {"\"queue/", "\"other/"}) {
      const auto written = [&] {
        return daemon->metric("weeklyd_rows_total",
                              fmt::format("{}diary_queue\",outcome=\"written", queue));
      };
      const double goal = written().value_or(0) + 500;
      ASSERT_TRUE(eventually([&] { return written() >= goal; }));
    }
  }

  void expect_everything(Server& server, bool rows_were_lost = true) {
    let_rows_flow();
    const Lines model = producers->stop();
    EXPECT_TRUE(eventually(
        [&] {
          return depth() == 0 && other.depth("diary_queue") == 0 &&
                 daemon->metric("weeklyd_consumer_state", "idle") == 2;
        },
        10min));
    const Lines found = diaries_in(server.sql());
    EXPECT_TRUE(found == model) << found.size() << " rows of " << model.size();
    EXPECT_GE(daemon->metric("weeklyd_rows_total", "redelivered"), rows_were_lost ? 1 : 0);
    EXPECT_EQ(daemon->metric("weeklyd_journal_gap"), 0);
    EXPECT_THAT(daemon->log(), Not(HasSubstr("new identity")));
  }

  QueueHost other{Engine::InnoDb};
  std::optional<Producers> producers;
  TempDir backups;
};

INSTANTIATE_TEST_SUITE_P(, Restore, ::testing::Values("version", "off"), [](const auto& info) {
  return info.index == 0 ? "WithVersion" : "WithNoVersion";
});

TEST_P(Restore, TheDataDirectoryIsReplacedByAnOlderCopyTwice) {
  begin(two_hosts());
  weekly.copy_data(backups / "first");
  let_rows_flow();
  weekly.copy_data(backups / "second");
  let_rows_flow();
  weekly.replace_data(backups / "first");
  ASSERT_TRUE(daemon->logs("the destination has lost rows"));
  weekly.replace_data(backups / "second");
  expect_everything(weekly);
}

TEST_P(Restore, ADumpLoadsWithoutErrorOverARewindIntoABlankServerThirtyTimes) {
  begin(two_hosts(), 3ms);
  weekly.dump(backups / "dump.sql");
  const std::string dump = read_file(backups / "dump.sql");
  ASSERT_LT(dump.find("`weekly_diary`"), dump.find("`zz_weeklyd_checkpoints`"));
  let_rows_flow();
  for (int round = 0; round < 30; ++round) {
    const auto before = daemon->metric("weeklyd_rows_total", "redelivered");
    destination()("DROP TABLE zz_weeklyd_checkpoints, weekly_diary");
    destination().load(read_file(source_path("sql/weekly.sql")));
    ASSERT_TRUE(
        eventually([&] { return daemon->metric("weeklyd_rows_total", "redelivered") > before; }));
    const Outcome loaded = weekly.load_dump(backups / "dump.sql");
    ASSERT_EQ(loaded.status, 0) << "round " << round << ": " << loaded.output;
  }
  expect_everything(weekly);
}

TEST_P(Restore, ABlankServerGetsTheJournalAndThenASlowDump) {
  weekly.copy_data(backups / "blank");
  begin(replaced(two_hosts(), "version:", "max_rows_per_second: 3000, version:"), 5ms);
  weekly.dump(backups / "dump.sql");
  let_rows_flow();
  weekly.replace_data(backups / "blank");
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_rows_total", "redelivered") > 0; }));
  write_file(backups / "dump.sql", replaced(read_file(backups / "dump.sql"), "\nLOCK TABLES",
                                            "\nDO SLEEP(1);\nLOCK TABLES"));
  const Outcome loaded = weekly.load_dump(backups / "dump.sql");
  ASSERT_EQ(loaded.status, 0) << loaded.output;
  expect_everything(weekly);
}

TEST_P(Restore, AReplicaThatIsBehindIsPromoted) {
  weekly.restart({"--log-bin=log", "--server-id=1"});
  Server replica(Server::destination_program(), {"--server-id=2", "--read-only"});
  replica.sql().load(read_file(source_path("sql/weekly.sql")));
  replica.replicate_from(weekly);
  begin(replaced(
      two_hosts(), fmt::format("host: 127.0.0.1, port: {}", weekly.port()),
      fmt::format("host: ['127.0.0.1:{}', '127.0.0.1:{}']", weekly.port(), replica.port())));
  ASSERT_TRUE(eventually([&] { return replica.sql().count("weekly_diary") > 0; }));
  replica.replication("STOP");
  let_rows_flow();
  weekly.kill();
  replica.sql()("SET GLOBAL read_only = 0");
  expect_everything(replica);
}

TEST_P(Restore, ADestinationThatDoesNotSyncItsCommitsIsKilled) {
  weekly.restart({"--innodb-flush-log-at-trx-commit=0", "--skip-log-bin"});
  begin(two_hosts());
  // A kill loses something nearly always, but not if it comes right after a flush.
  // MySQL 8 hands its log to the kernel at once, so there only a power cut would.
  const bool loses = destination().is_mariadb();
  for (int kills = 0; kills < 2 || (loses && kills < 10 &&
                                    daemon->metric("weeklyd_rows_total", "redelivered") == 0);
       ++kills) {
    weekly.kill();
    weekly.start();
    let_rows_flow();
  }
  expect_everything(weekly, loses);
}

TEST_P(Restore, ABackupFromBetweenACommitAndItsJournalEntry) {
  Proxy& proxy = intercept_queue();
  queue_keys = "timeout: 1h";
  begin(two_hosts());
  proxy.at("INSERT INTO weeklyd_journal ", Proxy::Fault::Stall);
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  daemon->process().signal(SIGKILL);
  proxy.cut_stalled();
  weekly.copy_data(backups / "moment");
  daemon->restart();
  let_rows_flow();
  EXPECT_THAT(daemon->log(), Not(HasSubstr("rewind")));
  weekly.replace_data(backups / "moment");
  expect_everything(weekly);
}

using Dumps = Site;

TEST_F(Dumps, LoadBackToBackWhileManyConsumersLookAtTheTables) {
  shipped_tables();
  std::string queues;
  for (int i = 0; i < 12; ++i) {
    host.create_shipped(fmt::format("queue{}", i));
    queues += fmt::format(", {{server: queue, table: queue{}}}", i);
  }
  post(queue(), 1, 2000);
  daemon = std::make_unique<Daemon>(replaced(yaml(), "}]", '}' + queues + ']'));
  ASSERT_TRUE(drained());
  const TempDir folder;
  weekly.dump(folder / "dump.sql");
  for (int round = 0; round < 150; ++round) {
    const Outcome loaded = weekly.load_dump(folder / "dump.sql");
    ASSERT_EQ(loaded.status, 0) << "round " << round << ": " << loaded.output;
  }
  post(queue(), 2001, 2001);
  EXPECT_TRUE(has_all(2001));
}

}  // namespace
}  // namespace weeklyd::test
