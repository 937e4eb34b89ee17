// A journal that is emptied, damaged, refused or left behind, and one that an earlier release
// wrote.

#include "core/text.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

class DamagedJournal : public Site {
 protected:
  /// Three entries of `rows` rows, with a dump of the destination after the first.
  void deliver(long rows = 10) {
    shipped_tables();
    start("target_commit_time: 30s");  // On a busy machine, a batch must not become two.
    for (long entry = 0; entry < 3; ++entry) {
      post(queue(), entry * rows + 1, (entry + 1) * rows);
      ASSERT_TRUE(drained());
      if (entry == 0) weekly.dump(folder / "dump.sql");
    }
  }
  void restore() { ASSERT_EQ(weekly.load_dump(folder / "dump.sql").status, 0); }
  bool has_gap() {
    return eventually([&] { return daemon->metric("weeklyd_journal_gap") == 1; });
  }

  TempDir folder;
};

class LostJournal : public DamagedJournal, public ::testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(, LostJournal,
                         ::testing::Values("TRUNCATE weeklyd_journal", "DROP TABLE weeklyd_journal",
                                           "DROP TABLE weeklyd_journal, weeklyd_journal_state",
                                           "DELETE FROM weeklyd_journal WHERE seq = 3"),
                         named({"Truncated", "Dropped", "WithItsState", "ItsLastEntry"}));

TEST_P(LostJournal, WhileNoDaemonRunsMakesARestoreAGap) {
  deliver();
  daemon->stop();
  queue().rows(GetParam());
  restore();
  daemon->restart();
  EXPECT_TRUE(has_gap());
}

TEST_P(LostJournal, IsNoGapUntilARestoreNeedsIt) {
  deliver();
  queue().rows(GetParam());
  post(queue(), 31, 40);
  ASSERT_TRUE(has_all(40));
  EXPECT_THAT(daemon->log(), Not(HasSubstr("may lack")));
  restore();
  EXPECT_TRUE(has_gap());
  EXPECT_TRUE(
      eventually([&] { return destination().count("weekly_diary WHERE diary_id > 30") == 10; }));
  EXPECT_THAT(daemon->log(), Not(HasSubstr("new identity")));
}

TEST_F(DamagedJournal, AnEntryThatCannotBeReadIsAGapAndTheOthersArrive) {
  deliver();
  queue()("UPDATE weeklyd_journal SET payload = LEFT(payload, 300) WHERE seq = 2");
  forget_everything();
  post(queue(), 31, 40);
  EXPECT_TRUE(has_gap());
  ASSERT_TRUE(comes_to_have(30));
  EXPECT_EQ(destination().count("weekly_diary WHERE diary_id BETWEEN 11 AND 20"), 0);
  EXPECT_EQ(occurrences(daemon->log(), "journal entry 2 is damaged"), 1);
}

TEST_F(DamagedJournal, TheLossOfTheNewestEntryCostsNoOther) {
  deliver();
  daemon->stop();
  queue()("DELETE FROM weeklyd_journal WHERE seq = 3");
  forget_everything();
  daemon->restart();
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_TRUE(has_all(20));
  EXPECT_TRUE(has_gap());
}

TEST_F(DamagedJournal, OneChangedByteInACompressedEntryChangesNoTitle) {
  deliver(200);
  queue()(
      "UPDATE weeklyd_journal SET payload = INSERT(payload, 900, 1, CHAR(ASCII(SUBSTR(payload, "
      "900)) ^ 1)) WHERE seq = 3");
  forget_everything();
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_TRUE(has_gap());
  EXPECT_EQ(diaries_in(destination()), lines_of(diaries(1, 400)));
}

TEST_F(DamagedJournal, OneThatIsRefusedStepsAsideAndItsHoleOutlastsARestart) {
  shipped_tables();
  use_shipped_grants();
  deliver();
  queue()("REVOKE INSERT ON weeklyd_journal FROM weeklyd");
  post(queue(), 31, 40);
  ASSERT_TRUE(has_all(40));
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "written"), 40);
  EXPECT_EQ(occurrences(daemon->log(), "the journal cannot be written"), 1);
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_journal_short_of_room") == 1; }));
  daemon->stop();
  restore();
  daemon->restart();
  EXPECT_TRUE(has_gap());
  EXPECT_TRUE(comes_to_have(30));
}

using JournalSize = Site;

TEST_F(JournalSize, IsWhatItsEntriesTakeOnDisk) {
  tables("id INT, body BLOB", "id INT PRIMARY KEY, body BLOB");
  start();
  int id = 0;
  for (const int kilobytes : {5, 9, 17}) {
    for (int entry = 0; entry < 30; ++entry) {
      std::string body = "''";
      for (int i = 0; i < kilobytes; ++i) body += ", RANDOM_BYTES(1000)";
      enqueue(fmt::format("({}, CONCAT({}))", ++id, body));
      ASSERT_TRUE(drained());
    }
  }
  queue()("ANALYZE TABLE weeklyd_journal");
  const double on_disk = std::stod(queue().value(
      "SELECT DATA_LENGTH FROM information_schema.TABLES WHERE TABLE_NAME = 'weeklyd_journal'"));
  // A small table's last extent is mostly unused, and may be a MiB.
  EXPECT_TRUE(eventually(
      [&] { return daemon->metric("weeklyd_journal_bytes") > 30 * (5 + 16 + 32) * 1024; }));
  EXPECT_NEAR(daemon->metric("weeklyd_journal_bytes").value_or(0), on_disk, 1 << 20);
}

class AbandonedJournal : public Site {
 protected:
  AbandonedJournal() {
    shipped_tables();
    std::string queues;
    long id = 0;
    for (const std::string& table : names) {
      host.create_shipped(table);
      ++id;
      post(queue(), id, id, table);
      queues += fmt::format(", {{server: queue, table: {}}}", table);
    }
    all = replaced(yaml("journal: {keep: 20d}"), "}]", '}' + queues + ']');
    daemon = std::make_unique<Daemon>(all);
    EXPECT_TRUE(eventually([&] {
      return daemon->metric("weeklyd_rows_total", "written") == id &&
             queue().count("weeklyd_journal") == id;
    }));
    daemon->stop();
  }

  const Lines names = {"a_locked", "b_paused", "c_rewinding", "d_served", "e_young", "f_left"};
  std::string all;
};

TEST_F(AbandonedJournal, AgesOutOnlyWhenItIsSurelyNobodys) {
  queue()(
      "UPDATE weeklyd_journal SET written_at = written_at - 86400 * IF(queue_table = 'e_young', "
      "19, 21);"
      "UPDATE weeklyd_journal_heads SET served_at = served_at - 86400 * IF(queue_table = "
      "'d_served', 6, 8);"
      "UPDATE weeklyd_journal_state SET rewound_to = 0 WHERE queue_table = 'c_rewinding';"
      "DO GET_LOCK('weeklyd:{}', 0)",
      md5("diary.a_locked"));
  ASSERT_EQ(ConfigFile(replaced(yaml(), "diary_queue", "b_paused")).run({"pause"}).status, 0);
  start("journal: {keep: 1h}");
  ASSERT_TRUE(
      daemon->logs("the journal of f_left, which no daemon has served for a week, has aged out"));
  EXPECT_EQ(queue()("SELECT queue_table FROM weeklyd_journal ORDER BY 1"),
            Lines(names.begin(), names.end() - 1));

  forget_everything();
  reload(all);
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_journal_gap", "f_left") == 1; }));
}

/// The files were made by 0.2.0: diaries 1 to 3 in a plain entry, 4 to 100 in a compressed one, and
/// after the dump of the Weekly DB 101 to 103; a dead letter for 104; a pause; and 105 in the
/// queue.
class StoredBy020 : public Site {
 protected:
  StoredBy020() {
    queue().load(read_file(source_path("tests/fixtures/0.2.0/queue.sql")));
    destination().load(read_file(source_path("tests/fixtures/0.2.0/weekly.sql")));
    queue()("REVOKE ALL ON diary.* FROM weeklyd");
    queue().load(replaced(read_file(source_path("tests/fixtures/0.2.0/grants_queue.sql")),
                          "localhost", "%"));
    start("journal: {keep: 3650d}");
  }
};

TEST_F(StoredBy020, OpensWholeWithTheGrantsOfThatRelease) {
  ASSERT_TRUE(daemon->reaches("paused"));
  EXPECT_THAT(command({"dead", "list"}).output, HasSubstr(Diary{104}.title()));
  ASSERT_EQ(command({"resume"}).status, 0);
  ASSERT_TRUE(drained());
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "redelivered"), 3);
  EXPECT_EQ(command({"dead", "retry", "--all"}).status, 0);
  EXPECT_TRUE(has_all(105));

  forget_everything();
  ASSERT_TRUE(comes_to_have(105));
  EXPECT_TRUE(has_all(105));
  EXPECT_THAT(daemon->log(), Not(HasSubstr("may lack")));
  const Outcome checked = command({"check"});
  EXPECT_EQ(checked.status, 0);
  EXPECT_THAT(checked.output, HasSubstr("CREATE TABLE IF NOT EXISTS weeklyd_journal_heads"));
}

TEST_F(StoredBy020, ABusyDaemonTakesUpTheNewTableOnceItIsGranted) {
  ASSERT_EQ(command({"resume"}).status, 0);
  ASSERT_TRUE(daemon->logs("the journal cannot notice lost entries"));
  queue().load(read_file(source_path("sql/journal.sql")));
  queue()("GRANT SELECT, INSERT, UPDATE ON weeklyd_journal_heads TO weeklyd");
  long id = 1000;
  EXPECT_TRUE(eventually([&] {
    ++id;
    post(queue(), id, id);
    return queue().count("weeklyd_journal_heads") == 1;
  }));
}

}  // namespace
}  // namespace weeklyd::test
