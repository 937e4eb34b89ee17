// Galera and Group Replication, as a list of hosts.

#include "matrix/cluster.h"

#include "support/producers.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

using Kind = Cluster::Kind;

/// A Site whose Weekly DB is a cluster.
class Clustered : public Site {
 protected:
  Clustered(Kind kind, std::size_t size) : Site(Engine::Q4m), cluster(kind, size) {
    weekly.kill();
    host.create_shipped();
    cluster[0].sql().load(read_file(source_path("sql/weekly.sql")));
  }

  [[nodiscard]] std::string to_hosts(const std::string& hosts) const {
    return replaced(yaml(), fmt::format("host: 127.0.0.1, port: {}", weekly.port()),
                    "host: " + hosts);
  }

  /// Waits until the status of `one` shows a node that is running, and returns which.
  std::size_t writer(const Daemon& one) {
    std::size_t node = 0;
    EXPECT_TRUE(eventually([&] {
      const std::string status = one.config().run({"status"}).output;
      for (node = 0; node < cluster.size() && !status.contains("holding"); ++node) {
        if (cluster[node].running() &&
            status.contains(fmt::format("127.0.0.1:{}", cluster[node].port())))
          return true;
      }
      return false;
    }));
    return node;
  }

  bool writes_more() {
    const auto before = daemon->metric("weeklyd_rows_total", "written");
    return eventually([&] { return daemon->metric("weeklyd_rows_total", "written") > before; });
  }

  void expect_nothing_rewound() {
    EXPECT_EQ(daemon->metric("weeklyd_rows_total", "redelivered"), 0);
    EXPECT_THAT(daemon->log(), Not(HasSubstr("rewind")));
    EXPECT_EQ(host.dead_letters(), 0);
  }

  void expect_on_all_nodes(const Lines& model) {
    ASSERT_TRUE(eventually([&] { return depth() == 0; }, 10min));
    for (std::size_t node = 0; node < cluster.size(); ++node) {
      if (!cluster[node].running()) continue;
      EXPECT_TRUE(eventually([&] { return diaries_in(cluster[node].sql()) == model; }))
          << "node " << node;
    }
  }

  void kill_the_writer_under_load(int times, Duration producers_pause) {
    start_with(to_hosts(cluster.hosts()));
    Producers producers({host.login()}, {.pause = producers_pause});
    Duration longest{};
    const std::size_t preferred = writer(*daemon);
    for (int kill = 0; kill < times; ++kill) {
      // Or the daemon might be about to leave the node that is killed.
      ASSERT_TRUE(eventually([&] {
        return writer(*daemon) == preferred ||
               cluster[preferred].sql().value("SELECT @@read_only") == "1";
      }));
      ASSERT_TRUE(writes_more());
      const std::size_t node = writer(*daemon);
      cluster[node].kill();
      const TimePoint killed_at = Clock::now();
      writer(*daemon);
      ASSERT_TRUE(writes_more());
      longest = std::max(longest, Clock::now() - killed_at);
      cluster.revive(node);
    }
    expect_on_all_nodes(producers.stop());
    expect_nothing_rewound();
    fmt::print("{} kills, {} rows; the longest stop was {:.1f} s\n", times,
               producers.acknowledged(), to_seconds(longest));
  }

  /// Two more daemons, one with the list in another order.
  void expect_all_daemons_to_agree() {
    const Outcome checked = ConfigFile(to_hosts(cluster.hosts())).run({"check"});
    EXPECT_EQ(checked.status, 0) << checked.output;
    start_with(to_hosts(cluster.hosts()));
    host.create_shipped("other_queue");
    const Daemon other(replaced(to_hosts(cluster.hosts(1)), "diary_queue", "other_queue"));
    EXPECT_EQ(writer(*daemon), writer(other));
  }

  void expect_no_queue_there() {
    cluster[0].sql().load(read_file(source_path("sql/queue_innodb.sql")));
    post(cluster[0].sql(), 1, 10);
    weekly.start();
    destination().load(read_file(source_path("sql/weekly.sql")));
    start_with(replaced(replaced(yaml(), server_yaml("queue", host.login()),
                                 server_yaml("queue", cluster[0].user())),
                        ", type: q4m", ""));
    EXPECT_TRUE(is_holding("no lock reaches from one node to the next"));
    EXPECT_EQ(cluster[0].sql().count("diary_queue"), 10);
    EXPECT_THAT(delivered(), IsEmpty());
  }

  Cluster cluster;
};

class Galera : public Clustered {
 protected:
  Galera() : Clustered(Kind::Galera, 3) {}
};

TEST_F(Galera, DaemonsAgreeOnANodeAndAvoidOneThatIsNotSynced) {
  expect_all_daemons_to_agree();
  const std::size_t first = writer(*daemon);
  cluster[first].sql()("SET GLOBAL wsrep_desync = ON");
  EXPECT_TRUE(eventually([&] { return writer(*daemon) != first; }));
  cluster[first].sql()("SET GLOBAL wsrep_desync = OFF");
  EXPECT_TRUE(eventually([&] { return writer(*daemon) == first; }));
}

TEST_F(Galera, ANodeThatHasYetToApplyTheLastBatchCausesNoRewind) {
  start_with(to_hosts(cluster.hosts()));
  post(queue(), 1, 10);
  ASSERT_TRUE(drained());
  const std::size_t first = writer(*daemon);
  // An unfinished read keeps a change of this table, and so all after it, from being applied.
  Sql& ahead = cluster[first].sql();
  ahead("CREATE TABLE blocker (id INT PRIMARY KEY)");
  std::deque<Sql> blockers;
  for (const std::size_t step : {1, 2}) {
    Sql& blocker = blockers.emplace_back(cluster[(first + step) % 3].root());
    blocker(
        "SET wsrep_sync_wait = 1; SELECT * FROM blocker; SET wsrep_sync_wait = 0; FLUSH TABLES "
        "WITH READ LOCK");
  }
  post(queue(), 11, 20);
  ASSERT_TRUE(drained());
  cluster[first].kill();
  post(queue(), 21, 30);
  ASSERT_TRUE(eventually([&] {
    return std::ranges::any_of(blockers, [](Sql& node) {
      return node.status("wsrep_cluster_size") == 2 ||
             node.count("information_schema.PROCESSLIST WHERE USER = 'weeklyd'") > 1;
    });
  }));
  blockers.clear();
  expect_on_all_nodes(lines_of(diaries(1, 30)));
  expect_nothing_rewound();
}

TEST_F(Galera, AConflictWithAnotherNodeRepeatsTheWholeBatch) {
  destination_proxy = std::make_unique<Proxy>(cluster[0].user());
  start("journal: off");
  post(queue(), 1, 1);
  ASSERT_TRUE(drained());
  destination_proxy->at(kCommit, Proxy::Fault::Stall);
  post(queue(), 2, 100);
  ASSERT_TRUE(eventually([&] { return destination_proxy->fired(); }));
  cluster[1].sql()("INSERT INTO weekly_diary (diary_id, member_id, version) VALUES (2, 0, 0)");
  ASSERT_TRUE(eventually([&] { return cluster[0].sql().count("weekly_diary") == 2; }));
  destination_proxy->release();
  expect_on_all_nodes(lines_of(diaries(1, 100)));
  EXPECT_EQ(daemon->metric("weeklyd_errors_total", "contention"), 1);
  EXPECT_EQ(host.dead_letters(), 0);
}

TEST_F(Galera, TwoClustersHoldEvenUnderOneName) {
  Cluster other(Kind::Galera, 1);
  other[0].sql().load(read_file(source_path("sql/weekly.sql")));
  post(queue(), 1, 10);
  start_with(to_hosts(replaced(cluster.hosts(), "]", ", " + other.hosts().substr(1))));
  EXPECT_TRUE(holds(10, "which are not in one cluster"));

  cluster[2].kill();
  cluster.split_off(2);
  ASSERT_TRUE(eventually([&] { return cluster[0].sql().status("wsrep_cluster_size") == 2; }));
  const char* name = "SHOW STATUS LIKE 'wsrep_cluster_state_uuid'";
  ASSERT_EQ(cluster[0].sql().value(name), cluster[2].sql().value(name));
  start_with(to_hosts(cluster.hosts()));
  EXPECT_TRUE(holds(10, "which are not in one cluster"));
}

TEST_F(Galera, ANodeWithNoMajorityIsAnOutage) {
  cluster[1].kill();
  cluster[2].kill();
  ASSERT_TRUE(eventually(
      [&] { return cluster[0].sql().value("SHOW STATUS LIKE 'wsrep_ready'").ends_with("OFF"); }));
  post(queue(), 1, 10);
  start_with(to_hosts(cluster.hosts()));
  EXPECT_TRUE(holds(10, "holding rows"));
  cluster[0].sql()("SET GLOBAL wsrep_provider_options = 'pc.bootstrap=YES'");
  expect_on_all_nodes(lines_of(diaries(1, 10)));
}

TEST_F(Galera, ATableThatItDoesNotReplicateIsRefused) {
  cluster[0].sql()("ALTER TABLE weekly_diary ENGINE = MyISAM");
  post(queue(), 1, 10);
  start_with(replaced(to_hosts(cluster.hosts()), "weekly_diary}", "weekly_diary}, journal: off"));
  EXPECT_TRUE(holds(10, "would stay on one node"));
}

TEST_F(Galera, IsRefusedAsAQueue) { expect_no_queue_there(); }

using GaleraKills = Galera;

TEST_F(GaleraKills, LosesAndRewindsNothingWhenTheWriterIsKilled20Times) {
  kill_the_writer_under_load(20, {});
}

class OnePrimary : public Clustered {
 protected:
  OnePrimary() : Clustered(Kind::OnePrimary, 3) {}
};

TEST_F(OnePrimary, LosesAndRewindsNothingWhenTheWriterIsKilled) {
  kill_the_writer_under_load(2, 1ms);
}

TEST_F(OnePrimary, HoldsAQueueThatMovesWithIt) {
  cluster[0].sql().load(read_file(source_path("sql/queue_innodb.sql")));
  weekly.start();
  destination().load(read_file(source_path("sql/weekly.sql")));
  start_with(
      fmt::format("servers:\n{}{}pipelines:\n  diary: {{from: {{server: queue, table: "
                  "diary_queue}}, to: {{server: weekly, table: weekly_diary}}}}\n",
                  replaced(server_yaml("queue", cluster[0].user()), "127.0.0.1", cluster.hosts()),
                  server_yaml("weekly", weekly.user())));
  post(cluster[0].sql(), 1, 100);
  ASSERT_TRUE(eventually([&] { return cluster[0].sql().count("diary_queue") == 0; }));
  cluster[0].kill();
  std::size_t next = 1;
  ASSERT_TRUE(eventually(
      [&] { return cluster[next = 3 - next].sql().value("SELECT @@read_only") == "0"; }));
  post(cluster[next].sql(), 101, 200);
  EXPECT_TRUE(eventually([&] { return diaries_in(destination()) == lines_of(diaries(1, 200)); }));
  expect_nothing_rewound();
}

class ManyPrimaries : public Clustered {
 protected:
  ManyPrimaries() : Clustered(Kind::ManyPrimaries, 3) {}
};

TEST_F(ManyPrimaries, LoseAndRewindNothingWhenTheWriterIsKilled) {
  kill_the_writer_under_load(2, 1ms);
}

TEST_F(ManyPrimaries, NeedAGrantAndNoStrangerAndThenDaemonsAgree) {
  cluster[0].sql()("REVOKE SELECT ON performance_schema.replication_group_members FROM weeklyd");
  post(queue(), 1, 10);
  start_with(to_hosts(cluster.hosts()));
  EXPECT_TRUE(holds(10, "SELECT on performance_schema.replication_group_members"));
  daemon.reset();
  cluster[0].sql()(
      "SET group_replication_consistency = 'AFTER'; GRANT SELECT ON "
      "performance_schema.replication_group_members TO weeklyd");

  weekly.start();
  start_with(
      to_hosts(replaced(cluster.hosts(), "]", fmt::format(", '127.0.0.1:{}']", weekly.port()))));
  EXPECT_TRUE(holds(10, "which are not in one cluster"));
  daemon.reset();
  expect_all_daemons_to_agree();
  expect_on_all_nodes(lines_of(diaries(1, 10)));
}

TEST_F(ManyPrimaries, AreRefusedAsAQueue) { expect_no_queue_there(); }

}  // namespace
}  // namespace weeklyd::test
