// Stored rows outlive a column or a destination table that gets another name.

#include "support/site.h"

namespace weeklyd::test {
namespace {

class RenamedColumn : public Site {
 protected:
  RenamedColumn() {
    tables("id INT, title TEXT, gone INT", "id INT PRIMARY KEY, title VARCHAR(4)");
    enqueue("(1, 'a', 0), (2, 'b', 0), (2, '', 1), (3, 'too long', 0)");
    start("delete_when: gone");
    EXPECT_TRUE(drained());
    queue()(
        "CREATE TABLE kept SELECT * FROM weeklyd_dead_letters; DELETE FROM weeklyd_dead_letters");
    daemon->stop();
  }

  /// `change` is for both tables.
  void rewind_after(const std::string& change, const std::string& keys = "delete_when: gone") {
    host.alter("diary_queue", change);
    if (!change.starts_with("CHANGE gone")) destination()("ALTER TABLE weekly_diary {}", change);
    forget_everything();
    start(keys);
  }
  void expect_rows_with(const std::string& keys) {
    reload(yaml(keys));
    ASSERT_TRUE(daemon->logs("the rewind is complete"));
    EXPECT_THAT(delivered(), ElementsAre("1|a"));
  }
};

TEST_F(RenamedColumn, HoldsARewindUntilColumnsNamesIt) {
  rewind_after("CHANGE title headline TEXT");
  ASSERT_TRUE(holds(0, "have column title, which has no place now, and lack column headline"));
  EXPECT_THAT(delivered(), IsEmpty());
  expect_rows_with("delete_when: gone, columns: {title: headline}");
}

TEST_F(RenamedColumn, ThatDeletesIsNotSettledByIgnore) {
  rewind_after("CHANGE gone erased INT", "delete_when: erased, ignore: [gone]");
  ASSERT_TRUE(holds(0, "take gone out of 'ignore'"));
  reload(yaml("delete_when: erased, columns: {gone: gone}"));
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_THAT(delivered(), ElementsAre("1|a", "2|"));
}

TEST_F(RenamedColumn, ThatDeletesBringsNoRowBack) {
  rewind_after("CHANGE gone erased INT", "delete_when: erased");
  ASSERT_TRUE(holds(0, "add 'columns: {gone: erased}'"));
  expect_rows_with("delete_when: erased, columns: {gone: erased}");
}

TEST_F(RenamedColumn, ThatIsTheKeyCanBeNamedToo) {
  rewind_after("CHANGE id diary_id INT NOT NULL");
  ASSERT_TRUE(holds(0, "add 'columns: {id: diary_id}'"));
  expect_rows_with("delete_when: gone, columns: {id: diary_id}");
}

TEST_F(RenamedColumn, InTheQueueAloneNeedsOnlyItsPresentName) {
  host.alter("diary_queue", "CHANGE title headline TEXT");
  forget_everything();
  start("delete_when: gone, columns: {headline: title}");
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_THAT(delivered(), ElementsAre("1|a"));
}

TEST_F(RenamedColumn, ThatWasDroppedBesideAnAdditionIsNamedInIgnore) {
  rewind_after("DROP title, ADD mood VARCHAR(9) DEFAULT 'a'");
  ASSERT_TRUE(holds(0, "'ignore: [title]'"));
  expect_rows_with("delete_when: gone, ignore: [title]");
}

TEST_F(RenamedColumn, KeepsADeadLetterUntilItIsNamed) {
  queue()("INSERT INTO weeklyd_dead_letters SELECT * FROM kept");
  host.alter("diary_queue", "CHANGE title headline TEXT");
  destination()("ALTER TABLE weekly_diary CHANGE title headline TEXT");
  const Lines retry = {"dead", "retry", "--all", "--overwrite"};
  EXPECT_THAT(command(retry).output, HasSubstr("stays: rows stored earlier have column title"));
  daemon->config().rewrite(yaml("delete_when: gone, columns: {title: headline}"));
  EXPECT_EQ(command(retry).status, 0);
  EXPECT_THAT(delivered(), ElementsAre("1|a", "3|too long"));
}

using Columns = Site;

TEST_F(Columns, TwoOfTheQueuesCannotGoToOne) {
  tables("id INT, a INT, b INT", "id INT PRIMARY KEY, x INT");
  start("columns: {a: x, b: X}");
  EXPECT_TRUE(holds(0, "'columns' sends both a and b"));
}

class RenamedTable : public Site {
 protected:
  RenamedTable() {
    shipped_tables();
    start();
    for (const long id : {1, 11}) {
      post(queue(), id, id + 9);
      EXPECT_TRUE(drained());
      if (id == 1) weekly.dump(folder / "first.sql");
    }
    daemon->stop();
  }

  /// Points the daemon at `feed`, and waits until a new row has got there.
  void go_on() {
    daemon->config().rewrite(replaced(yaml(), "weekly_diary", "feed"));
    daemon->restart();
    post(queue(), 21, 21);
    ASSERT_TRUE(drained());
  }

  TempDir folder;
};

TEST_F(RenamedTable, GoesOnFromItsFormerCheckpointAndErasedRowsStayErased) {
  destination()("DELETE FROM weekly_diary WHERE diary_id < 20; RENAME TABLE weekly_diary TO feed");
  go_on();
  EXPECT_EQ(diaries_in(destination(), "feed"), lines_of(diaries(20, 21)));
  EXPECT_THAT(daemon->log(), Not(HasSubstr("may lack")));

  destination()("BEGIN; DELETE FROM feed; DELETE FROM zz_weeklyd_checkpoints; COMMIT");
  EXPECT_TRUE(eventually([&] { return destination().count("feed") == 21; }));
}

TEST_F(RenamedTable, RewindsOnlyAsFarAsThatCheckpointIsBehind) {
  ASSERT_EQ(weekly.load_dump(folder / "first.sql").status, 0);
  destination()("DELETE FROM weekly_diary WHERE diary_id < 10; RENAME TABLE weekly_diary TO feed");
  go_on();
  EXPECT_EQ(diaries_in(destination(), "feed"), lines_of(diaries(10, 21)));
}

TEST_F(RenamedTable, WithNoCheckpointStartsAtTheEndAndSaysHowToFillTheGap) {
  forget_everything();
  destination()("RENAME TABLE weekly_diary TO feed");
  go_on();
  EXPECT_EQ(diaries_in(destination(), "feed"), lines_of(diaries(21, 21)));
  daemon->restart();
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_journal_gap") == 1; }));
  const std::string status = command({"status"}).output;
  const std::string since = status.substr(status.find("--since '") + 9, 23);
  EXPECT_THAT(daemon->log(), HasSubstr("weeklyd replay --since '" + since));
  EXPECT_EQ(command({"replay", "--since", since}).status, 0);
  EXPECT_EQ(diaries_in(destination(), "feed"), lines_of(diaries(1, 21)));
}

}  // namespace
}  // namespace weeklyd::test
