// The journal: its limits, gaps, identities and `replay --since`.

#include "support/site.h"

namespace weeklyd::test {
namespace {

class Journal : public Site {
 protected:
  /// Delivers diaries 1 to `last`, in entries of ten rows at most.
  void deliver(long last, const std::string& more = "") {
    shipped_tables();
    start(more);
    for (long id = 1; id <= last; id += 10) {
      post(queue(), id, id + 9);
      ASSERT_TRUE(drained());
    }
  }

  void age_entries(const char* which = "1") {
    queue()("UPDATE weeklyd_journal SET written_at = written_at - 9000 WHERE {}", which);
  }
};

TEST_F(Journal, AnIdleDaemonNoticesALossAndRewindsUnderThePauseAndTheCap) {
  deliver(100, "max_rows_per_second: 20");
  ASSERT_EQ(command({"pause"}).status, 0);
  forget_everything();
  ASSERT_EQ(command({"resume"}).status, 0);
  ASSERT_TRUE(daemon->reaches("rewinding"));
  EXPECT_THAT(command({"status"}).output,
              HasSubstr("still to be delivered again from the journal"));
  ASSERT_EQ(command({"pause"}).status, 0);
  const long so_far = destination().count("weekly_diary");
  ASSERT_LT(so_far, 100);
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_rewind_rows") >= 100 - so_far; }));

  daemon->restart();
  post(queue(), 101, 110);
  const Outcome replayed = command({"replay"});
  EXPECT_THAT(replayed.output,
              HasSubstr("delivered again from the journal. From the queue, 10 rows written"));
  EXPECT_TRUE(has_all(110));

  ASSERT_EQ(command({"resume"}).status, 0);
  ASSERT_TRUE(daemon->reaches("idle"));
  forget_everything();
  EXPECT_TRUE(comes_to_have(110));
}

TEST_F(Journal, SinceBringsBackRowsThatWereDeletedByMistake) {
  deliver(30);
  age_entries("seq = 1");
  destination()("DELETE FROM weekly_diary");
  EXPECT_THAT(command({"replay", "--since", "1h"}).output, HasSubstr("20 rows delivered again"));
  EXPECT_EQ(diaries_in(destination()), lines_of(diaries(11, 30)));
  daemon->stop();
  EXPECT_EQ(command({"replay", "--since", "2020-01-01 03:00"}).status, 0);
  EXPECT_TRUE(has_all(30));
  EXPECT_EQ(command({"replay", "--since", "2999-01-01"}).status, 2);
  EXPECT_EQ(command({"replay", "--since", "6"}).status, 2);
}

TEST_F(Journal, ARetriedDeadLetterComesBackToo) {
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title VARCHAR(4)");
  enqueue("(1, 'a'), (2, 'too long'), (3, 'never fits the column')");
  start();
  ASSERT_TRUE(drained());
  destination()("ALTER TABLE weekly_diary MODIFY title VARCHAR(9)");
  command({"dead", "retry", "--all"});
  ASSERT_TRUE(daemon->reaches("idle"));
  forget_everything();
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_THAT(delivered(), ElementsAre("1|a", "2|too long"));
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "dead"), 2);
}

TEST_F(Journal, EntriesOutliveAColumnThatIsDropped) {
  tables("id INT, old INT", "id INT PRIMARY KEY, old INT");
  enqueue("(1, 5)");
  start();
  ASSERT_TRUE(drained());
  host.alter("diary_queue", "DROP old");
  destination()("ALTER TABLE weekly_diary DROP old");
  forget_everything();
  EXPECT_TRUE(comes_to_have(1));
}

TEST_F(Journal, EntriesOutliveAColumnThatIsAdded) {
  tables("id INT", "id INT PRIMARY KEY");
  enqueue("(1)");
  start();
  ASSERT_TRUE(drained());
  destination()("ALTER TABLE weekly_diary ADD new INT NOT NULL");
  host.alter("diary_queue", "ADD new INT NOT NULL");
  queue()("INSERT INTO diary_queue (id, new) VALUES (2, 7)");
  ASSERT_TRUE(drained());
  forget_everything();
  ASSERT_TRUE(comes_to_have(2));
  EXPECT_THAT(delivered(), ElementsAre("1|0", "2|7"));
}

TEST_F(Journal, AnEntryLargerThanAPacketComesBackWhole) {
  tables("id INT, body LONGBLOB", "id INT PRIMARY KEY, body LONGBLOB");
  for (int id = 1; id <= 3; ++id)
    enqueue(fmt::format("({}, CONCAT(RANDOM_BYTES(1000), REPEAT(RANDOM_BYTES(999), 900)))", id));
  const Lines sums = queue()("SELECT SHA2(body, 256) FROM diary_queue");
  queue()("SET GLOBAL max_allowed_packet = 1048576");
  start();
  ASSERT_TRUE(drained());
  forget_everything();
  ASSERT_TRUE(comes_to_have(3));
  EXPECT_EQ(destination()("SELECT SHA2(body, 256) FROM weekly_diary ORDER BY id"), sums);
}

TEST_F(Journal, MaxSizeWinsAndWhatItCostIsAGapUntilCleared) {
  deliver(300, "journal: {max_size: 8KiB}");
  EXPECT_LE(std::stol(queue().value("SELECT SUM(LENGTH(payload)) FROM weeklyd_journal")), 8192);
  forget_everything();
  ASSERT_TRUE(daemon->logs("may lack the rows delivered from the beginning to 20"));
  post(queue(), 301, 310);
  ASSERT_TRUE(drained());
  EXPECT_EQ(destination().count("weekly_diary WHERE diary_id > 290"), 20);

  daemon->restart();
  ASSERT_TRUE(daemon->reaches("idle"));
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_journal_gap") == 1; }));
  EXPECT_THAT(command({"status"}).output,
              HasSubstr("has a gap: rows delivered from the beginning to"));
  EXPECT_THAT(command({"clear-gap"}).output, HasSubstr("cleared the gap"));
  daemon->restart();
  ASSERT_TRUE(daemon->reaches("idle"));
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_journal_gap") == 0; }));
}

TEST_F(Journal, TheGapOfABlankServerEndsWithTheDumpAndReturnsWithThatServer) {
  deliver(300, "journal: {max_size: 4KiB}");
  const TempDir folder;
  weekly.dump(folder / "good.sql");
  forget_everything();
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_journal_gap") == 1; }));
  weekly.dump(folder / "blank.sql");
  ASSERT_EQ(weekly.load_dump(folder / "good.sql").status, 0);
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_journal_gap") == 0; }));
  ASSERT_EQ(weekly.load_dump(folder / "blank.sql").status, 0);
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_journal_gap") == 1; }));
}

TEST_F(Journal, ACloneTakesANewIdentityAndBothGetTheirRowsBack) {
  deliver(10);
  const TempDir folder;
  host.server().copy_data(folder / "image");
  QueueHost clone(Engine::InnoDb);
  clone.server().replace_data(folder / "image");
  post(queue(), 11, 20);
  ASSERT_TRUE(drained());
  post(queue(), 21, 30);
  ASSERT_TRUE(drained());

  const Daemon twin(
      replaced(yaml(), server_yaml("queue", host.login()), server_yaml("queue", clone.login())));
  post(clone.sql(), 31, 40);
  ASSERT_TRUE(comes_to_have(40));
  EXPECT_THAT(twin.log(), HasSubstr("takes a new identity"));
  EXPECT_THAT(twin.log() + daemon->log(), Not(HasSubstr("rewind")));
  EXPECT_EQ(destination().count("zz_weeklyd_checkpoints"), 2);
  forget_everything();
  EXPECT_TRUE(comes_to_have(40));
}

TEST_F(Journal, ARestoredQueueHostUndoesNothingAndKnowsWhatItLacks) {
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title TEXT");
  start();
  const TempDir folder;
  for (const char* title : {"a", "b", "c"}) {
    enqueue(fmt::format("(1, '{}')", title));
    ASSERT_TRUE(drained());
    if (*title == 'a') host.server().copy_data(folder / "image");
  }
  host.server().replace_data(folder / "image");
  ASSERT_TRUE(daemon->logs("takes a new identity"));
  EXPECT_THAT(command({"replay", "--since", "1h"}).output, HasSubstr("the journal lacks"));
  EXPECT_THAT(delivered(), ElementsAre("1|c"));
  ASSERT_EQ(command({"clear-gap"}).status, 0);
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_journal_gap") == 0; }));
  forget_everything();
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_journal_gap") == 1; }));
}

TEST_F(Journal, OffKeepsNothingAndForgetsAnEarlierOne) {
  deliver(10);
  daemon->stop();
  destination()("DROP TABLE zz_weeklyd_checkpoints");
  start("journal: off");
  post(queue(), 11, 20);
  ASSERT_TRUE(has_all(20));
  EXPECT_EQ(queue().count("weeklyd_journal"), 0);
  EXPECT_THAT(destination()("SHOW TABLES"), ElementsAre("weekly_diary"));
  const Outcome outcome = command({"replay", "--since", "1h"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("needs the journal"));

  daemon->stop();
  start();
  post(queue(), 21, 30);
  ASSERT_TRUE(has_all(30));
  EXPECT_THAT(daemon->log(), Not(HasSubstr("may lack")));
  forget_everything();
  EXPECT_TRUE(comes_to_have(10));
  EXPECT_TRUE(daemon->logs("may lack the rows delivered from the beginning"));
}

TEST_F(Journal, ADestinationWithNoTransactionsNeedsItOff) {
  tables("id INT", "id INT PRIMARY KEY", "ENGINE = MyISAM");
  enqueue("(1)");
  EXPECT_EQ(command({"check"}).status, 1);
  start();
  EXPECT_TRUE(holds(1, "set 'journal: off'"));
}

}  // namespace
}  // namespace weeklyd::test
