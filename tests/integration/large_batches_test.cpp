// What only a large batch does: arrays, foreseen refusals, and deletes by range.

#include "core/text.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

constexpr long kRows = 4000;

class Arrays : public Site {
 protected:
  void SetUp() override {
    if (!destination().is_mariadb()) GTEST_SKIP() << "only MariaDB takes arrays";
  }

  /// Row n is `rows[n % size]`, after its ID.
  void enqueue_cycle(const Lines& rows, long first = 0) {
    Lines tuples;
    for (long id = first; id < first + kRows; ++id)
      tuples.push_back(
          fmt::format("({}, {})", id, rows[static_cast<std::size_t>(id) % rows.size()]));
    enqueue(join(tuples, ","));
  }
  long arrays() { return destination().status("Com_stmt_execute"); }
  void replay() {
    const Outcome outcome = command({"replay"});
    ASSERT_EQ(outcome.status, 0) << outcome.output;
  }
};

TEST_F(Arrays, CarryEachKindOfValueUnchanged) {
  const std::string columns =
      "a BIGINT, b BIGINT UNSIGNED, c DECIMAL(65,30), d DOUBLE, e FLOAT, f BIT(64), g YEAR, "
      "h DATE, i TIME(6), j DATETIME(6), k TIMESTAMP(3) NULL, l VARCHAR(300) CHARSET utf8mb4, "
      "m TEXT CHARSET sjis, n MEDIUMBLOB, o ENUM('2', '1', 'x'), p SET('a', 'b'), "
      "q CHAR(2) CHARSET utf16";
  destination()("SET GLOBAL time_zone = '+09:00'");
  tables("id INT, " + columns, "id INT PRIMARY KEY, " + columns);
  Lines rows(400, join(Lines(17, "NULL"), ","));
  rows[1] =
      "-9223372036854775808, 18446744073709551615, -0.000000000000000000000000000001, "
      "0.30000000000000004e0, 0.1, ~0, 2155, '0000-00-00', '-838:59:59', '9999-12-31 "
      "23:59:59.999999', "
      "'2038-01-19 03:14:07.5', REPEAT('🍣', 300), '表ソ\\\\', REPEAT(x'00ff27', 30000), '1', "
      "'a,b', '🍺'";
  rows[2] =
      "0, 0, 99999999999999999999999999999999999, -1.7976931348623157e308, 16777216, 0, 0, "
      "'2027-02-28', '00:00:00.000001', '1000-01-01 00:00:00', '1970-01-01 00:00:01', 'a ', '', "
      "REPEAT('x', 251), '2', '', 'é'";
  enqueue_cycle(rows);
  const std::string shown =
      "id, a, b, c, d, e + 0e0, f + 0, g, h, i, j, k, HEX(l), HEX(m), SHA2(n, 256), o, p, HEX(q)";
  const Lines queued = queue()("SELECT {} FROM diary_queue ORDER BY id", shown);
  replay();
  EXPECT_GT(arrays(), 0);
  EXPECT_LT(destination().status("Com_rollback_to_savepoint"), 1);
  EXPECT_EQ(delivered(shown), queued);
}

TEST_F(Arrays, KeepTheOrderOfVersionsAndDeletionsWithinABatch) {
  tables("id INT, version INT, gone INT, n INT", "id INT PRIMARY KEY, version INT, n INT");
  for (const char* row : {"2, 0, 1", "2, 0, 2", "1, 0, 3"}) enqueue_cycle({row});
  enqueue_cycle({"3, 1, 4", "0, 0, 5"});
  ASSERT_EQ(command({"replay"}, "delete_when: gone").status, 0);
  EXPECT_GT(arrays(), 0);
  EXPECT_THAT(
      destination()("SELECT id % 2, version, n, COUNT(*) FROM weekly_diary GROUP BY 1, 2, 3"),
      ElementsAre("1|2|2|2000"));
}

TEST_F(Arrays, LeaveToTextWhatWouldNeedRecoding) {
  tables("id INT, s VARCHAR(9) CHARSET latin1", "id INT PRIMARY KEY, s VARCHAR(9) CHARSET utf8mb4");
  enqueue_cycle({"'Ã©'"});
  replay();
  EXPECT_EQ(destination().count("weekly_diary WHERE HEX(s) = 'C383C2A9'"), kRows);
}

TEST_F(Arrays, AreNotSentToATableThatHasGainedATrigger) {
  tables("id INT, n INT", "id INT PRIMARY KEY, n INT");
  enqueue_cycle({"1"});
  start();
  ASSERT_TRUE(drained());
  const long before = arrays();
  ASSERT_GT(before, 0);
  destination()("CREATE TRIGGER t BEFORE INSERT ON weekly_diary FOR EACH ROW SET NEW.n = NEW.id");
  enqueue_cycle({"1"}, kRows);
  ASSERT_TRUE(drained());
  EXPECT_EQ(arrays(), before);
  EXPECT_EQ(destination().count("weekly_diary WHERE n = id AND id > 1"), kRows);
}

TEST_F(Arrays, GiveWayToTextWhereTheServerRefusesThem) {
  weekly.restart({"--log-bin=log", "--binlog-format=STATEMENT"});
  tables("id INT, n INT", "id INT PRIMARY KEY, n INT");
  long first = 0;
  for (const int limit : {0, 100}) {
    destination()("SET GLOBAL max_prepared_stmt_count = {}", limit);
    for (int i = 0; i < 5; ++i) enqueue_cycle({"1"}, std::exchange(first, first + kRows));
    replay();
    EXPECT_EQ(destination().count("weekly_diary"), first);
  }
  EXPECT_LE(destination().status("Com_rollback_to_savepoint"), 1);
  EXPECT_EQ(host.dead_letters(), 0);
}

TEST_F(Arrays, GoOnAfterAnAlterAndAReconnectWithOneStatementPrepared) {
  tables("id INT, n INT", "id INT PRIMARY KEY, n INT");
  start();
  long first = 0;
  for (const char* change : {"DO 0", "ALTER TABLE weekly_diary MODIFY n BIGINT FIRST",
                             "KILL USER weeklyd", "FLUSH TABLES"}) {
    destination().rows(change);
    const long before = arrays();
    enqueue_cycle({"7"}, std::exchange(first, first + kRows));
    ASSERT_TRUE(drained());
    EXPECT_GT(arrays(), before) << change;
    EXPECT_EQ(destination().count("weekly_diary WHERE n = 7"), first);
  }
  EXPECT_TRUE(eventually([&] { return destination().status("Prepared_stmt_count") == 1; }));
}

TEST_F(Arrays, ARowThatOnlyTheServerCanJudgeIsFoundInTwoTries) {
  tables("id INT, n INT", "id INT PRIMARY KEY, n INT CHECK (n = 0)");
  Lines cycle(100, "0");
  cycle[37] = "1";
  enqueue_cycle(cycle);
  EXPECT_NE(command({"replay"}).status, 0);
  EXPECT_EQ(destination().count("weekly_diary"), kRows - 40);
  EXPECT_EQ(host.dead_letters(), 40);
  // And one for each batch that went as an array first.
  EXPECT_LE(destination().status("Com_rollback_to_savepoint"), 2 * 40 + arrays() + 4);
}

TEST_F(Arrays, RowsThatAreAllBadTakeOneRequestEach) {
  tables("id INT, n INT", "id INT PRIMARY KEY, n INT CHECK (n = 0)");
  Proxy& proxy = intercept_destination();
  proxy.record();
  enqueue_cycle({"1"});
  command({"replay", "--accept-dead"});
  EXPECT_EQ(host.dead_letters(), kRows);
  EXPECT_LT(occurrences(proxy.requests(), "GET DIAGNOSTICS"), 50);
  EXPECT_GT(occurrences(proxy.requests(), ";SAVEPOINT s"), kRows - 50);
}

class Misfits : public EachDestination {};
FOR_EACH_DESTINATION(Misfits);

TEST_P(Misfits, AreDeadLettersWithTheServersReasonAndCostNoRequests) {
  tables("id INT, n BIGINT, s VARCHAR(20)", "id INT PRIMARY KEY, n TINYINT, s VARCHAR(2)");
  const Lines cycle = {"127, '🍣🍣'", "128, ''", "-128, 'ab'", "-129, ''",
                       "0, 'abc'",    "0, ''",   "NULL, NULL"};
  Lines tuples;
  for (std::size_t id = 0; id < 700; ++id)
    tuples.push_back(fmt::format("({}, {})", id, cycle[id % 7]));
  enqueue(join(tuples, ","));
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(destination()("SELECT id % 7, COUNT(*) FROM weekly_diary GROUP BY 1 ORDER BY 1"),
              ElementsAre("0|100", "2|100", "5|100", "6|100"));
  EXPECT_THAT(
      queue()("SELECT error_code, error_message, COUNT(*) FROM weeklyd_dead_letters GROUP BY 1, 2"),
      ElementsAre("1264|Out of range value for column 'n' at row 1|200",
                  "1406|Data too long for column 's' at row 1|100"));
  EXPECT_EQ(destination().status("Com_rollback_to_savepoint"), 2);
}

TEST_P(Misfits, ANullThatATriggerMendsArrives) {
  tables("id INT, n INT", "id INT PRIMARY KEY, n INT NOT NULL");
  destination()(
      "CREATE TRIGGER t BEFORE INSERT ON weekly_diary FOR EACH ROW"
      " SET NEW.n = IF(NEW.id % 2, NEW.n, 9)");
  enqueue("(1, NULL), (2, NULL), (3, NULL), (4, NULL), (5, 5)");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("2|9", "4|9", "5|5"));
  EXPECT_EQ(host.dead_letters(), 2);
}

class Ranges : public Site, public ::testing::WithParamInterface<const char*> {
 protected:
  Ranges() {
    tables("id INT, n INT", "id INT PRIMARY KEY, n INT");
    queue()("ALTER TABLE diary_queue {}", GetParam());
  }

  static void put(Sql& session, int first, int last) {
    Lines tuples;
    for (int id = first; id <= last; ++id) tuples.push_back(fmt::format("({0}, {0}, 0)", id));
    session("INSERT INTO diary_queue (queue_id, id, n) VALUES {}", join(tuples, ","));
  }
};

INSTANTIATE_TEST_SUITE_P(, Ranges,
                         ::testing::Values("FORCE",
                                           "DROP PRIMARY KEY, ADD PRIMARY KEY (queue_id DESC)",
                                           "PARTITION BY HASH (queue_id) PARTITIONS 4"),
                         named({"Plain", "Descending", "Partitioned"}));

TEST_P(Ranges, NeitherWaitForNorTakeARowThatIsNotCommitted) {
  Proxy& proxy = intercept_queue();
  proxy.record();
  Sql producer(host.login());
  producer("BEGIN");
  for (const int id : {1, 100, 200}) put(producer, id, id);
  put(queue(), 2, 99);
  put(queue(), 101, 199);
  start();
  ASSERT_TRUE(drained());
  EXPECT_EQ(queue().status("Innodb_row_lock_waits"), 0);
  producer("COMMIT");
  ASSERT_TRUE(comes_to_have(200));
  EXPECT_EQ(proxy.requests().contains(" BETWEEN 3 AND "),
            !std::string_view(GetParam()).contains("HASH"));
  EXPECT_THAT(proxy.requests(), Not(HasSubstr("MD5(")));
}

TEST_P(Ranges, LeaveARowThatHasChangedSinceItWasRead) {
  Proxy& proxy = intercept_destination();
  put(queue(), 1, 100);
  proxy.at("INSERT INTO `weekly_diary` (`id`, `n`) VALUES (1,", Proxy::Fault::Stall);
  start();
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  queue()("UPDATE diary_queue SET n = 1 WHERE id IN (1, 50, 100)");
  proxy.release();
  ASSERT_TRUE(drained());
  EXPECT_THAT(destination()("SELECT id FROM weekly_diary WHERE n = 1"),
              ElementsAre("1", "50", "100"));
}

class OldMySql : public Site {};

TEST_F(OldMySql, UpdatesOfTextsAmongBadRowsDoNotCrashIt) {
  if (!weekly.become("5.7")) GTEST_SKIP() << "it needs MySQL 5.7";
  tables(
      "id INT, version INT, n INT, x TEXT, y TEXT CHARSET latin1, z BLOB",
      "id INT PRIMARY KEY, version INT, n DECIMAL(2), x TEXT CHARSET utf8mb4 COLLATE utf8mb4_bin, "
      "y TINYTEXT CHARSET utf8mb4, z BLOB");
  for (const int version : {1, 3, 2}) {
    queue().provide_sequence(1, 1500);
    queue()(
        "INSERT INTO diary_queue (id, version, n, x, y, z) SELECT seq, {0}, IF(seq % 11 = {0}, "
        "999, 0),"
        " REPEAT('é', 127 * (seq % 3)), IF(seq % 5, CONCAT('é', {0}), NULL), REPEAT(x'ff', seq % "
        "300 + {0})"
        " FROM seq_1_to_1500",
        version);
  }
  const std::string shown = "id, version, HEX(x), HEX(CONVERT(y USING utf8mb4)), HEX(z)";
  const Lines newest = queue()(
      "SELECT {} FROM diary_queue WHERE version = IF(id % 11 = 3, 2, 3) ORDER BY id", shown);
  start();
  ASSERT_TRUE(drained());
  EXPECT_EQ(delivered(shown), newest);
}

TEST_F(OldMySql, KeepsTheSignOfAZero) {
  if (!weekly.become("5.7") || !host.server().become("5.7")) GTEST_SKIP() << "it needs MySQL 5.7";
  tables("id INT, f FLOAT, d DOUBLE", "id INT PRIMARY KEY, f FLOAT, d DOUBLE");
  enqueue("(1, -0e0, -0e0), (2, 0, 0)");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|-0|-0", "2|0|0"));
}

class Buckets : public Site {
 protected:
  Buckets() : Site(Engine::Q4m) {}
};

TEST_F(Buckets, ARowThatAnotherConsumerGivesBackIsNotTakenForOneWithItsKey) {
  tables("k VARCHAR(9) CHARSET sjis, n INT", "k VARCHAR(9) CHARSET sjis UNIQUE, n INT PRIMARY KEY");
  Lines tuples = {"('表7', -1)", "(NULL, 0)"};
  for (int n = 1; n < 1900; ++n) tuples.push_back(fmt::format("('表{0}', {0})", n));
  enqueue(join(tuples, ","));
  Sql other(host.login());
  ASSERT_EQ(other.value("SELECT queue_wait('diary_queue', 1)"), "1");
  Proxy& proxy = intercept_queue();
  proxy.record();
  proxy.at("INSTR(ELT(", Proxy::Fault::Stall);
  start("target_commit_time: 30s");  // On a busy machine, the batches must not shrink.
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  other("SELECT queue_abort()");
  proxy.release();
  ASSERT_TRUE(drained());
  EXPECT_EQ(destination().count("weekly_diary"), 1900);
  EXPECT_THAT(reasons(), ElementsAre(HasSubstr("clashes with a different row")));
  EXPECT_EQ(occurrences(proxy.requests(), "INSTR(ELT("), 2) << "each delete found all its rows";
}

class LargeEntries : public Site, public ::testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(, LargeEntries, ::testing::Values("", "5.7", "8.4", "unprepared"),
                         named({"MariaDB", "MySQL57", "MySQL84", "Unprepared"}));

TEST_P(LargeEntries, ComeBackWholeFromTheJournal) {
  const std::string_view kind = GetParam();
  if (kind.contains('.') && !host.server().become(kind)) GTEST_SKIP() << "it needs that MySQL";
  if (kind == "unprepared") queue()("SET GLOBAL max_prepared_stmt_count = 0");
  tables("id INT, body BLOB", "id INT PRIMARY KEY, body BLOB");
  Lines tuples;
  for (int id = 0; id < 2500; ++id) tuples.push_back(fmt::format("({}, RANDOM_BYTES(1000))", id));
  enqueue(join(tuples, ","));
  const Lines queued = queue()("SELECT id, SHA2(body, 256) FROM diary_queue ORDER BY id");
  start();
  ASSERT_TRUE(drained());
  forget_everything();
  ASSERT_TRUE(comes_to_have(2500));
  EXPECT_EQ(delivered("id, SHA2(body, 256)"), queued);
}

}  // namespace
}  // namespace weeklyd::test
