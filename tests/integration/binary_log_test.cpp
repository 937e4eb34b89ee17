// What weeklyd writes means the same when a binary log in statement format repeats it.

#include "support/site.h"

namespace weeklyd::test {
namespace {

const Lines kStatementLog = {"--log-bin=log", "--server-id=1", "--binlog-format=STATEMENT"};

class BinaryLog : public Site {
 protected:
  /// Loads the log of `from` into `into`, as for a point-in-time recovery.
  static void recover(Server& from, Server& into) {
    from.sql()("FLUSH LOGS");
    const Outcome outcome =
        execute({"bash", "-o", "pipefail", "-c",
                 R"(mariadb-binlog --no-defaults "$0" | mariadb --no-defaults -uroot -S "$1")",
                 from.data() / "log.000001", into.root().socket});
    ASSERT_EQ(outcome.status, 0) << outcome.output;
  }
};

TEST_F(BinaryLog, RecoveryGivesTheSameBytesInRowsEntriesAndLetters) {
  if (!queue().is_mariadb() || !destination().is_mariadb())
    GTEST_SKIP() << "it needs MariaDB's own log";
  for (Server* server : {&host.server(), &weekly}) server->restart(kStatementLog);
  destination()("SET GLOBAL max_allowed_packet = 262144");
  tables("id INT, title TEXT, raw MEDIUMBLOB",
         "id INT PRIMARY KEY, title VARCHAR(9), raw MEDIUMBLOB");
  enqueue(
      R"((1, 'a\r\nb', '\0\Z\r\n'), (2, 'a\0b', REPEAT('\0\r\n', 70000)), (3, 'too\r\nlong\0 for it', ''))");
  const Lines queued =
      queue()("SELECT id, HEX(title), SHA2(raw, 256) FROM diary_queue WHERE id < 3");
  start();
  ASSERT_TRUE(drained());
  daemon->stop();

  Server copy;
  ASSERT_NO_FATAL_FAILURE(recover(weekly, copy));
  EXPECT_EQ(copy.sql()("SELECT id, HEX(title), SHA2(raw, 256) FROM weekly_diary"), queued);
  ASSERT_NO_FATAL_FAILURE(recover(host.server(), copy));
  const std::string stored =
      "SELECT SHA2(payload, 256) FROM weeklyd_journal; SELECT SHA2(payload, 256) FROM "
      "weeklyd_dead_letters";
  EXPECT_EQ(copy.sql().rows(stored), queue().rows(stored));
}

TEST_F(BinaryLog, ReplicasInAnotherZoneGetTheSameTimesAndDeleteTheSameRows) {
  for (Server* server : {&host.server(), &weekly}) {
    server->restart(kStatementLog);
    server->sql()("SET GLOBAL time_zone = '+09:00'");
  }
  const Lines elsewhere = {"--server-id=2", "--default-time-zone=-05:00"};
  Server replica(Server::destination_program(), elsewhere);
  Server queue_replica(Server::queue_program(), elsewhere);
  replica.replicate_from(weekly);
  queue_replica.replicate_from(host.server());
  tables("id INT, a DATETIME, b TIMESTAMP(3) NULL",
         "id INT PRIMARY KEY, a TIMESTAMP NULL, b DATETIME(3)");
  enqueue("(1, '2037-01-01 12:00', '2037-01-01 12:00:00.5'), (2, NULL, NOW() - INTERVAL 2 HOUR)");
  start("retention: {column: b, keep: 1h}");
  ASSERT_TRUE(
      eventually([&] { return daemon->metric("weeklyd_purged_rows_total") == 1 && depth() == 0; }));

  for (Sql* primary : {&queue(), &destination()}) primary->rows("CREATE TABLE caught_up (n INT)");
  for (Server* server : {&replica, &queue_replica})
    ASSERT_TRUE(eventually([&] { return !server->sql()("SHOW TABLES LIKE 'caught_up'").empty(); }));
  EXPECT_THAT(delivered(), ElementsAre("1|2037-01-01 03:00:00|2037-01-01 21:00:00.500"));
  EXPECT_EQ(replica.sql()("SELECT * FROM weekly_diary"), delivered());
  EXPECT_EQ(queue_replica.sql().count("diary_queue"), 0);
}

}  // namespace
}  // namespace weeklyd::test
