// A row that comes before its parent or its partition arrives by itself, and undoes no later row.

#include "support/site.h"

namespace weeklyd::test {
namespace {

class EarlyRows : public Site {
 protected:
  using Site::Site;

  /// `columns` are the key, `id`, and any more that both tables have before `parent` and `title`.
  void begin(const std::string& columns = "id INT") {
    destination()("CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (1)");
    tables(columns + ", parent INT, title MEDIUMTEXT, gone INT",
           columns +
               ", parent INT, title MEDIUMTEXT, PRIMARY KEY (id), FOREIGN KEY (parent) REFERENCES "
               "parent (id)");
    start("delete_when: gone");
  }
  void send(const std::string& rows) {
    enqueue(rows);
    ASSERT_TRUE(drained());
  }
  bool letters_come_to(long count) {
    return eventually([&] { return host.dead_letters() == count; });
  }
  /// Returns what the destination has once the missing parent has let all letters in.
  Lines after_the_parent() {
    destination()("INSERT INTO parent VALUES (2)");
    EXPECT_TRUE(letters_come_to(0));
    return delivered("id, title");
  }
};

class EarlyRowsOfQ4m : public EarlyRows {
 protected:
  EarlyRowsOfQ4m() : EarlyRows(Engine::Q4m) {}
};

TEST_F(EarlyRowsOfQ4m, ChildrenThatWinTheRaceWithAnotherPipelineAllArrive) {
  begin();
  host.create("parents", "id INT");
  reload(yaml("delete_when: gone") +
         fmt::format("  parents: {{from: {}, to: {{server: weekly, table: parent}}}}",
                     queue_yaml("queue", host, "parents")));
  for (int id = 2; id <= 301; ++id) {
    enqueue(fmt::format("({0}, {0}, 'child', 0)", id));
    ASSERT_TRUE(id % 50 != 0 || drained());
    queue()("INSERT INTO parents (id) VALUES ({})", id);
  }
  EXPECT_TRUE(comes_to_have(300));
  EXPECT_TRUE(letters_come_to(0));
  EXPECT_GT(daemon->metric("weeklyd_rows_total", "dead"), 0);
}

TEST_F(EarlyRowsOfQ4m, ALaterRowOrDeletionOfTheKeyIsNeverUndone) {
  begin();
  send(
      "(1, 2, 'early', 0), (1, 1, 'later', 0), (2, 2, 'early', 0), (3, 2, 'early', 0), (4, 1, "
      "'before', 0), (4, 2, 'early', 0)");
  send("(5, 2, 'first', 0), (5, 2, 'second', 0), (2, 1, 'later', 0)");
  daemon->restart();
  send("(3, NULL, NULL, 1)");
  EXPECT_THAT(after_the_parent(), ElementsAre("1|later", "2|later", "4|early", "5|second"));
  forget_everything();
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_THAT(delivered("id, title"), ElementsAre("1|later", "2|later", "4|early", "5|second"));
}

TEST_F(EarlyRows, OneThatArrivesSupersedesAnEarlierOneThatStillWaits) {
  begin();
  send("(1, 3, 'first', 0), (1, 2, 'second', 0)");
  EXPECT_THAT(after_the_parent(), ElementsAre("1|second"));
}

TEST_F(EarlyRows, TheCollationSaysWhichRowsAreOfTheSameKey) {
  begin("id VARCHAR(9) COLLATE utf8mb4_general_ci");
  send("('ann', 2, 'early', 0), ('bob', 2, 'early', 0)");
  send("('ANN ', NULL, NULL, 1)");
  EXPECT_THAT(after_the_parent(), ElementsAre("bob|early"));
}

TEST_F(EarlyRows, AnOlderVersionThatComesLaterSupersedesNothing) {
  begin("id INT, version INT");
  send("(1, 10, 2, 'ten', 0), (2, 10, 2, 'ten', 0)");
  send("(1, 9, 1, 'nine', 0), (2, 11, NULL, NULL, 1)");
  EXPECT_THAT(after_the_parent(), ElementsAre("1|ten"));
}

TEST_F(EarlyRows, ARewindsOlderRowsDoNotSupersedeThem) {
  begin();
  destination()("INSERT INTO parent VALUES (3)");
  send("(1, 1, 'old', 0), (2, 3, 'old', 0)");
  send("(1, 2, 'new', 0), (2, 2, 'new', 0)");
  destination()(
      "BEGIN; DELETE FROM weekly_diary; DELETE FROM parent WHERE id = 3; DELETE FROM "
      "zz_weeklyd_checkpoints; COMMIT");
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_EQ(host.dead_letters(), 3);
  daemon->restart();
  EXPECT_THAT(after_the_parent(), ElementsAre("1|new", "2|new"));
}

TEST_F(EarlyRows, AfterAnHourTheyAreLeftWholeToTheOperatorButARewindDoesNotCount) {
  begin();
  send("(1, 2, REPEAT('x', 1200000), 0), (2, 3, 'patient', 0)");
  const auto after_two_hours = [&](std::string_view trouble) {
    daemon->stop();
    queue()(
        "UPDATE weeklyd_dead_letters SET failed_at = NOW() - INTERVAL 2 HOUR; UPDATE "
        "weeklyd_journal_state SET troubled_at = {}",
        trouble);
    daemon->restart();
    ASSERT_TRUE(daemon->reaches("idle"));
  };
  after_two_hours("UNIX_TIMESTAMP() - 60");
  destination()("INSERT INTO parent VALUES (3)");
  ASSERT_TRUE(letters_come_to(1));

  after_two_hours("0");
  ASSERT_TRUE(eventually(
      [&] { return queue().count("weeklyd_dead_letters WHERE digest LIKE '.%'") == 1; }));
  destination()("INSERT INTO parent VALUES (2)");
  send("(3, 4, 'young', 0)");
  destination()("INSERT INTO parent VALUES (4)");
  ASSERT_TRUE(letters_come_to(1));
  EXPECT_THAT(delivered("id"), ElementsAre("2", "3"));
  EXPECT_EQ(command({"dead", "retry", "1", "--overwrite"}).status, 0);
  EXPECT_EQ(destination().count("weekly_diary WHERE title = REPEAT('x', 1200000)"), 1);
  EXPECT_EQ(queue().count("weeklyd_dead_letter_parts"), 0);
}

TEST_F(EarlyRows, AnOperatorsRetryOfALaterLetterIsNotUndone) {
  begin("id INT, n TINYINT");
  host.alter("diary_queue", "MODIFY n INT");
  send("(1, 0, 2, 'early', 0), (1, 999, 1, 'later', 0), (2, 0, 2, 'early', 0)");
  destination()("ALTER TABLE weekly_diary MODIFY n INT");
  ASSERT_EQ(command({"dead", "retry", "2", "--overwrite"}).status, 0);
  destination()("INSERT INTO parent VALUES (2)");
  ASSERT_TRUE(letters_come_to(1));
  EXPECT_THAT(delivered("id, title"), ElementsAre("1|later", "2|early"));
}

TEST_F(EarlyRows, TriesThatFailLeaveNoTraceInTheJournal) {
  Proxy& proxy = intercept_destination();
  begin();
  send("(1, 2, 'early', 0)");
  proxy.record();
  ASSERT_TRUE(eventually([&] { return occurrences(proxy.requests(), "'early'") >= 3; }));
  EXPECT_EQ(queue().count("weeklyd_journal"), 1);
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "dead"), 1);
}

TEST_F(EarlyRows, AMissingParentOnMySql8WithTheShippedGrants) {
  if (!weekly.become("8.4")) GTEST_SKIP() << "it needs MySQL 8.4";
  begin();
  daemon->stop();
  use_shipped_grants();
  daemon->restart();
  send("(1, 2, 'early', 0)");
  EXPECT_THAT(after_the_parent(), ElementsAre("1|early"));
}

TEST_F(EarlyRows, ADeletionOfAParentWaitsForItsChildToGo) {
  begin();
  send("(1, 1, 'a', 0)");
  destination()(
      "CREATE TABLE child (of_row INT, FOREIGN KEY (of_row) REFERENCES weekly_diary (id)); INSERT "
      "INTO child VALUES (1)");
  send("(1, NULL, NULL, 1)");
  destination()("DELETE FROM child");
  EXPECT_TRUE(comes_to_have(0));
}

TEST_F(EarlyRows, ARowWithNoPartitionArrivesWhenThatIsAdded) {
  tables("id INT", "id INT PRIMARY KEY",
         "PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (10))");
  start();
  send("(11), (1)");
  destination()("ALTER TABLE weekly_diary ADD PARTITION (PARTITION b VALUES LESS THAN (20))");
  EXPECT_TRUE(comes_to_have(2));
  EXPECT_TRUE(letters_come_to(0));
}

TEST_F(EarlyRows, ARetryThatTheDestinationDeniesIsNoHold) {
  Proxy& proxy = intercept_destination();
  begin();
  daemon->stop();
  use_shipped_grants();
  daemon->restart();
  send("(1, 2, 'early', 0)");
  destination()("REVOKE INSERT ON weekly_diary FROM weeklyd");
  const std::size_t holds_before = occurrences(daemon->log(), "holding rows");
  proxy.record();
  ASSERT_TRUE(eventually([&] { return occurrences(proxy.requests(), "early") >= 4; }));
  EXPECT_EQ(occurrences(daemon->log(), "holding rows"), holds_before);
  destination()("GRANT INSERT, UPDATE, DELETE ON weekly_diary TO weeklyd");
  EXPECT_THAT(after_the_parent(), ElementsAre("1|early"));
}

TEST_F(EarlyRows, OneWhoseLetterCannotBeRemovedIsWrittenOnce) {
  begin();
  send("(1, 2, 'early', 0)");
  queue()(
      "CREATE TRIGGER keep BEFORE DELETE ON weeklyd_dead_letters FOR EACH ROW SIGNAL SQLSTATE "
      "'45000'");
  const long entries = queue().count("weeklyd_journal");
  destination()("INSERT INTO parent VALUES (2)");
  ASSERT_TRUE(daemon->retries(6));
  EXPECT_EQ(queue().count("weeklyd_journal"), entries + 1);
  queue()("DROP TRIGGER keep");
  EXPECT_TRUE(letters_come_to(0));
  EXPECT_THAT(delivered("id, title"), ElementsAre("1|early"));
}

}  // namespace
}  // namespace weeklyd::test
