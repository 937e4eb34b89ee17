// What must hold for Q4M on any server, in SQL that MySQL 5.1 knows too.

#include <bit>
#include <random>
#include <ranges>

#include "support/site.h"

namespace weeklyd::test {
namespace {

class Q4mOfAnyAge : public Site {
 protected:
  Q4mOfAnyAge() : Site(Engine::Q4m) {}

  void old_shipped_tables() {
    host.load(read_file(source_path("sql/queue_q4m_mysql51.sql")));
    destination().load(read_file(source_path("sql/weekly.sql")));
  }

  /// Diaries with no emoji, which that table cannot hold.
  std::vector<Diary> post_plain(long first, long last) {
    std::vector<Diary> rows = diaries(first, last);
    std::erase_if(rows, [](const Diary& diary) { return diary.title().contains("🎍"); });
    queue().rows(insert_sql("diary_queue", rows));
    posted.append_range(rows);
    return rows;
  }

  std::vector<Diary> posted;
};

TEST_F(Q4mOfAnyAge, TheOldShippedTableDrainsThroughAKillAnOutageAndARestore) {
  old_shipped_tables();
  const Outcome checked = command({"check"});
  EXPECT_EQ(checked.status, 0) << checked.output;
  post_plain(1, 5000);
  start();
  ASSERT_TRUE(eventually([&] { return destination().count("weekly_diary") > 0; }));
  daemon->restart();
  ASSERT_TRUE(drained());
  weekly.kill();
  const long held = std::ssize(post_plain(5001, 5100));
  EXPECT_TRUE(holds(held, "holding rows"));
  weekly.start();
  ASSERT_TRUE(drained());
  forget_everything();
  ASSERT_TRUE(daemon->logs("the rewind is complete"));
  EXPECT_TRUE(diaries_in(destination()) == lines_of(posted));
}

TEST_F(Q4mOfAnyAge, ADeadLetterIsListedAndRetried) {
  tables("id INT, title VARCHAR(20)", "id INT PRIMARY KEY, title VARCHAR(3)");
  enqueue("(1, '初詣'), (2, 'あけまして'), (3, NULL)");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(command({"dead", "list"}).output, HasSubstr("あけまして"));
  destination()("ALTER TABLE weekly_diary MODIFY title VARCHAR(20)");
  EXPECT_EQ(command({"dead", "retry", "--all"}).status, 0);
  EXPECT_THAT(delivered(), ElementsAre("1|初詣", "2|あけまして", "3|NULL"));
}

TEST_F(Q4mOfAnyAge, EveryDoubleAndFloatArrivesExact) {
  tables("id INT, d DOUBLE, f FLOAT", "id INT PRIMARY KEY, d DOUBLE, f FLOAT");
  // As a whole number and a power of two, since an old server does not read every decimal exactly.
  std::vector<std::pair<long, int>> parts = {{0, 0},
                                             {1, 0},
                                             {-3, -1},
                                             {1, -1074},
                                             {(1L << 53) - 1, 971},
                                             {5404319552844596, -54},
                                             {(1L << 53) - 1, -53}};
  std::mt19937_64 random(1);
  while (parts.size() < 700)
    parts.emplace_back(std::bit_cast<long>(random()) >> 11,
                       static_cast<int>(random() % 2000) - 1050);
  std::string rows = "(0, NULL, NULL)";
  for (const auto& [id, part] : std::views::enumerate(parts))
    rows += fmt::format(",({}, {} * POW(2, {}), {} * POW(2, {}))", id + 1, part.first, part.second,
                        part.first >> 29, part.second / 12);
  enqueue(rows);
  start();
  ASSERT_TRUE(drained());
  destination()("CREATE TABLE wanted LIKE weekly_diary; INSERT INTO wanted VALUES {}", rows);
  EXPECT_EQ(delivered("id, d, f * 1e0"),
            destination()("SELECT id, d, f * 1e0 FROM wanted ORDER BY id"));
}

TEST_F(Q4mOfAnyAge, AnAlterBesideAnIdleDaemonLosesNoRow) {
  tables("id INT, title VARCHAR(10)", "id INT PRIMARY KEY, title VARCHAR(255)");
  start();
  for (int id = 1; id <= 20; ++id) {
    ASSERT_TRUE(daemon->reaches("idle"));
    host.alter("diary_queue", fmt::format("MODIFY title VARCHAR({})", 10 + id));
    enqueue(fmt::format("({}, 'a')", id));
    queue()("FLUSH TABLES diary_queue");
    ASSERT_TRUE(comes_to_have(id));
  }
}

TEST_F(Q4mOfAnyAge, AReplayMayFollowAPauseAtOnceAndALaterPauseStopsIt) {
  old_shipped_tables();
  start();
  for (long round = 0; round < 4; ++round) {
    ASSERT_EQ(command({"pause"}).status, 0);
    post_plain(10 * round + 1, 10 * round + 10);
    const Outcome replayed = command({"replay"});
    EXPECT_EQ(replayed.status, 0) << replayed.output;
    EXPECT_EQ(depth(), 0);
  }
  const long queued = std::ssize(post_plain(101, 3000));
  const TempDir folder;
  Process replay({program(), "replay", "--rate", "10", "-c", daemon->config().path()},
                 folder / "log");
  ASSERT_TRUE(eventually([&] { return depth() < queued; }));
  EXPECT_EQ(command({"pause"}).status, 0);
  EXPECT_EQ(replay.wait(), 1);
  EXPECT_THAT(replay.output(), HasSubstr("paused meanwhile"));
}

}  // namespace
}  // namespace weeklyd::test
