// The queue server's disk fills up. The journal yields first, and the drain goes on.

#include "core/units.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

class FullDisk : public EachEngine {
 protected:
  void SetUp() override {
    if (!SmallDisk::available() || !host.has_own_server()) GTEST_SKIP() << "it needs a tmpfs";
    host.server().add_options({"--skip-log-bin"});
    disk = &host.server().move_to_small_disk(400 * kMiB);
  }

  std::uintmax_t journal_file() {
    return file_size(host.server().data() / "diary/weeklyd_journal.ibd");
  }
  bool alerts(double value) {
    return eventually([&] { return daemon->metric("weeklyd_journal_short_of_room") == value; });
  }

  /// Rows of 50 KB that do not compress.
  void begin_with_large_rows(const std::string& keys) {
    tables("id INT, body BLOB", "id INT PRIMARY KEY, body BLOB");
    start(keys);
  }
  void deliver_megabytes(int count) {
    std::string body = "''";
    for (int i = 0; i < 50; ++i) body += ", RANDOM_BYTES(1000)";
    for (; count > 0; --count) {
      std::string rows;
      for (int i = 0; i < 20; ++i)
        rows += fmt::format("{}({}, CONCAT({}))", i == 0 ? "" : ",", ++last_id, body);
      enqueue(rows);
      ASSERT_TRUE(drained());
    }
  }

  SmallDisk* disk = nullptr;
  int last_id = 0;
};
FOR_EACH_ENGINE(FullDisk);

TEST_P(FullDisk, ABacklogThatFilledItDrainsWhenItIsResumed) {
  shipped_tables();
  start();
  post(queue(), 1, 10);
  ASSERT_TRUE(drained());
  const TempDir folder;
  weekly.dump(folder / "dump.sql");
  ASSERT_EQ(command({"pause"}).status, 0);
  post(queue(), 11, 100'000);
  disk->leave_free(3 * kMiB);
  const auto before = journal_file();
  ASSERT_EQ(command({"resume"}).status, 0);
  ASSERT_TRUE(has_all(100'000));
  EXPECT_TRUE(host.server().running());
  EXPECT_TRUE(alerts(1));
  EXPECT_THAT(command({"status"}).output, HasSubstr("is short of room"));
  EXPECT_EQ(occurrences(daemon->log(), "no room for the journal"), 1);
  // Q4M gives room back when it compacts, which the journal may then use.
  EXPECT_TRUE(journal_file() == before || disk->free() > 40 * kMiB);
  EXPECT_THAT(daemon->log(), Not(HasSubstr("may lack")));

  disk->make_room();
  EXPECT_TRUE(alerts(0));
  post(queue(), 100'001, 100'010);
  ASSERT_TRUE(drained());
  ASSERT_EQ(weekly.load_dump(folder / "dump.sql").status, 0);
  EXPECT_TRUE(daemon->logs("may lack the rows delivered from 20"));
}

TEST_P(FullDisk, BelowMinFreeTheJournalReusesItsOldestEntriesAndNoMore) {
  begin_with_large_rows("journal: {min_free: 150MiB}");
  deliver_megabytes(60);
  disk->leave_free(100 * kMiB);
  const auto before = journal_file();
  deliver_megabytes(70);
  // If the file has no free extent, InnoDB adds one step to it in order to purge what is trimmed.
  EXPECT_LE(journal_file(), before + 4 * kMiB);
  EXPECT_TRUE(alerts(1));
  EXPECT_GT(daemon->metric("weeklyd_journal_bytes"), 40 * kMiB);
  EXPECT_EQ(queue().count("weeklyd_journal WHERE total_rows <= 400"), 0);

  forget_everything();
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_journal_gap") == 1; }));
  EXPECT_GT(destination().count("weekly_diary WHERE id > 1200"), 400);
}

TEST_P(FullDisk, ALargeDeadLetterHarmsNoServer) {
  tables("id INT, body MEDIUMBLOB", "id INT PRIMARY KEY, body BLOB");
  start();
  enqueue("(0, REPEAT('x', 70000))");
  ASSERT_TRUE(drained());
  ASSERT_EQ(command({"pause"}).status, 0);
  for (int id = 1; id <= 30; ++id) enqueue(fmt::format("({}, REPEAT('x', 330000))", id));
  disk->leave_free(3 * kMiB);
  ASSERT_EQ(command({"resume"}).status, 0);
  ASSERT_TRUE(is_holding("no room for dead letters", Fault::ShownByRows));
  EXPECT_TRUE(host.server().running());
  EXPECT_EQ(depth() + host.dead_letters(), 31);
  disk->make_room();
  ASSERT_TRUE(drained());
  EXPECT_EQ(host.dead_letters(), 31);
}

TEST_P(FullDisk, AFewSmallDeadLettersStopNothingAndManyHarmNoServer) {
  shipped_tables();
  destination()(
      "CREATE TRIGGER picky BEFORE INSERT ON weekly_diary FOR EACH ROW IF NEW.diary_id IN (1, 20) "
      "OR NEW.diary_id > 100 AND NEW.diary_id % 4 = 0 THEN SIGNAL SQLSTATE '45000'; END IF");
  start();
  post(queue(), 1, 10);
  ASSERT_TRUE(drained());
  disk->leave_free(3 * kMiB);
  post(queue(), 11, 100);
  ASSERT_TRUE(drained());
  EXPECT_EQ(host.dead_letters(), 2);

  ASSERT_EQ(command({"pause"}).status, 0);
  disk->make_room();
  post(queue(), 101, 8'100);
  disk->leave_free(3 * kMiB);
  ASSERT_EQ(command({"resume"}).status, 0);
  ASSERT_TRUE(is_holding("no room for dead letters", Fault::ShownByRows));
  EXPECT_TRUE(host.server().running());
  disk->make_room();
  ASSERT_TRUE(drained());
  EXPECT_EQ(host.dead_letters(), 2002);
}

}  // namespace
}  // namespace weeklyd::test
