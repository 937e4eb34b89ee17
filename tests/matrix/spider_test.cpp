// A Weekly DB that MariaDB's Spider engine spreads over two shards.

#include "support/shards.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

class Spider : public Site {
 protected:
  Spider() : Site(Engine::Q4m) { host.create_shipped(); }

  /// As the shards themselves have them.
  ::testing::AssertionResult shards_have(const std::vector<Diary>& all) {
    for (const long shard : {0, 1}) {
      std::vector<Diary> share = all;
      std::erase_if(share, [&](const Diary& diary) { return diary.id % 2 != shard; });
      const Lines found = diaries_in(shards[shard].sql());
      if (found != lines_of(share))
        return ::testing::AssertionFailure()
               << "shard " << shard << " has " << found.size() << " rows, for " << share.size();
    }
    return ::testing::AssertionSuccess();
  }

  void expect_bad_rows_to_cost_a_letter_each() {
    destination()("SET GLOBAL spider_error_write_mode = 1, GLOBAL spider_sync_sql_mode = 0");
    for (const int shard : {0, 1})
      shards[shard].sql()(
          "ALTER TABLE weekly_diary ADD CONSTRAINT no_7 CHECK (diary_id % 100 NOT IN (7, 8))");
    post(queue(), 1, 1000);
    queue().rows(insert_sql("diary_queue", diaries(1, 500, 3)));
    queue().rows(insert_sql("diary_queue", diaries(1, 1000, 2)));
    start();
    ASSERT_TRUE(drained());
    std::vector<Diary> wanted = diaries(1, 500, 3);
    wanted.append_range(diaries(501, 1000, 2));
    std::erase_if(wanted,
                  [](const Diary& diary) { return diary.id % 100 == 7 || diary.id % 100 == 8; });
    EXPECT_TRUE(shards_have(wanted));
    EXPECT_THAT(reasons(),
                ::testing::AllOf(::testing::SizeIs(50), ::testing::Each(HasSubstr("no_7"))));
    EXPECT_THAT(daemon->log(), Not(HasSubstr("holding")));
  }

  Shards shards{weekly, 2};
};

TEST_F(Spider, ABadRowCostsOneLetterAndTheNewestVersionStands) {
  EXPECT_EQ(command({"check"}).status, 0);
  expect_bad_rows_to_cost_a_letter_each();
}

TEST_F(Spider, TheSameWithASecondUniqueKey) {
  for (Sql* server : {&shards[0].sql(), &shards[1].sql(), &destination()})
    server->rows("ALTER TABLE weekly_diary ADD UNIQUE KEY (member_id, diary_id), ADD note INT");
  expect_bad_rows_to_cost_a_letter_each();
}

TEST_F(Spider, NoFaultOfOneShardMakesADeadLetter) {
  destination_keys = "timeout: 3s";
  start();
  post(queue(), 1, 10);
  ASSERT_TRUE(drained());
  long last = 10;
  const auto expect_hold = [&](std::string_view reason, const std::function<void()>& mend) {
    SCOPED_TRACE(reason);
    post(queue(), last + 1, last + 10);
    last += 10;
    EXPECT_TRUE(holds(10, reason, Fault::ShownByRows));
    mend();
    ASSERT_TRUE(drained());
    EXPECT_TRUE(shards_have(diaries(1, last)));
  };
  Server& odd = shards[1];
  odd.kill();
  expect_hold("holding rows", [&] { odd.start(); });
  odd.sql()("RENAME TABLE weekly_diary TO away");
  expect_hold("doesn't exist", [&] { odd.sql()("RENAME TABLE away TO weekly_diary"); });
  odd.sql()("SET GLOBAL read_only = 1");
  expect_hold("read-only", [&] { odd.sql()("SET GLOBAL read_only = 0"); });
  odd.sql()(
      "CREATE TRIGGER odd BEFORE INSERT ON weekly_diary FOR EACH ROW SET @x = (SELECT 1 UNION "
      "SELECT 2)");
  expect_hold("error 1242", [&] { odd.sql()("DROP TRIGGER odd"); });
  odd.freeze();
  expect_hold("no answer", [&] {
    EXPECT_LT(destination().status("Threads_connected"), 8);
    odd.thaw();
  });
}

TEST_F(Spider, AShardThatDiesJustBeforeTheCommitLosesNothing) {
  Proxy& proxy = intercept_destination();
  start();
  post(queue(), 1, 10);
  ASSERT_TRUE(drained());
  for (const long shard : {0, 1}) {
    proxy.at(kCommit, Proxy::Fault::Stall);
    post(queue(), 11 + 10 * shard, 20 + 10 * shard);
    ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
    shards[shard].restart();
    proxy.release();
    ASSERT_TRUE(drained());
    EXPECT_TRUE(shards_have(diaries(1, 20 + 10 * shard)));
  }
}

TEST_F(Spider, AShardThatIsRestoredAloneGetsItsRowsFromAReplay) {
  start();
  post(queue(), 1, 100);
  ASSERT_TRUE(drained());
  const TempDir folder;
  shards[0].copy_data(folder / "backup");
  post(queue(), 101, 200);
  ASSERT_TRUE(drained());
  shards[0].replace_data(folder / "backup");
  post(queue(), 201, 210);
  ASSERT_TRUE(drained());
  // The checkpoint is on the head, so nothing has noticed.
  EXPECT_EQ(shards[0].sql().count("weekly_diary"), 55);
  EXPECT_EQ(command({"replay", "--since", "1h"}).status, 0);
  EXPECT_TRUE(shards_have(diaries(1, 210)));
}

TEST_F(Spider, ANumberThatIsGivenAgainIsStillRefusedAfterARewind) {
  QueueHost counting(Engine::InnoDb);
  counting.create_shipped();
  const ConfigFile file(fmt::format(
      "servers:\n{}{}pipelines:\n  diary: {{from: [{{server: queue, table: diary_queue}}], to: "
      "{{server: "
      "weekly, table: weekly_diary}}, columns: {{queue_id: diary_id}}, ignore: [diary_id]}}\n",
      server_yaml("queue", counting.login()), server_yaml("weekly", weekly.user())));
  post(counting.sql(), 1, 2);
  ASSERT_EQ(file.run({"replay"}).status, 0);
  counting.sql()("TRUNCATE diary_queue");
  post(counting.sql(), 3, 3);
  EXPECT_THAT(file.run({"replay", "--since", "1h"}).output, HasSubstr("0 rows written and 1 dead"));
  EXPECT_THAT(file.run({"dead", "list"}).output, HasSubstr("comes from the queue's counter"));
  EXPECT_TRUE(shards_have(diaries(1, 2)));
}

TEST_F(Spider, CheckPrintsNoAlterSinceThatWouldMissTheShards) {
  host.alter("diary_queue", "MODIFY title VARCHAR(400) NOT NULL");
  const std::string output = command({"check"}, "retention: {column: posted_at, keep: 7d}").output;
  EXPECT_EQ(occurrences(output, "on each shard first"), 2) << output;
  EXPECT_THAT(output, Not(HasSubstr("ALTER TABLE")));
}

TEST_F(Spider, WhatItCannotDoIsRefused) {
  destination()("CREATE TABLE other (diary_id BIGINT UNSIGNED PRIMARY KEY)");
  EXPECT_THAT(
      ConfigFile(yaml_to("[{server: weekly, table: weekly_diary}, {server: weekly, table: other}]"))
          .run({"check"})
          .output,
      HasSubstr("give it a pipeline of its own"));
  host.alter("diary_queue", "ADD score FLOAT");
  destination()("ALTER TABLE weekly_diary ADD score FLOAT");
  EXPECT_THAT(command({"check"}).output, HasSubstr("make it a DOUBLE"));
}

}  // namespace
}  // namespace weeklyd::test
