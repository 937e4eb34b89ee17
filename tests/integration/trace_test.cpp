// `weeklyd trace`.

#include <nlohmann/json.hpp>

#include <random>

#include "support/site.h"

namespace weeklyd::test {
namespace {

using Json = nlohmann::json;

class Trace : public EachEngine {
 protected:
  Outcome trace(Lines words) {
    words.insert(words.begin(), "trace");
    return command(words);
  }
  Json traced(Lines words) {
    words.emplace_back("--json");
    const std::string output = trace(words).output;
    const std::size_t start = output.find("{\"found\"");
    if (start == std::string::npos) throw std::runtime_error(output);
    return Json::parse(output.substr(start, output.find('\n', start) - start));
  }
  /// The states of its events, and then those of the destination's rows.
  Lines story(const Lines& words) {
    const Json json = traced(words);
    Lines states;
    for (const char* part : {"events", "destination"}) {
      for (const Json& one : json[part]) states.push_back(one["state"]);
    }
    return states;
  }
  void queue_version(long id, int version) {
    queue().rows(insert_sql("diary_queue", {{id, version}}));
  }
};
FOR_EACH_ENGINE(Trace);

TEST_P(Trace, TellsARowsStoryOldestFirstWithTheShippedGrants) {
  shipped_tables();
  destination()("ALTER TABLE weekly_diary MODIFY version TINYINT UNSIGNED NOT NULL");
  if (host.has_own_server() && !host.is_stand_in()) use_shipped_grants();
  post(queue(), 1, 3000);
  start();
  ASSERT_TRUE(drained());
  queue_version(1234, 2);
  queue_version(1234, 999);
  ASSERT_TRUE(drained());
  ASSERT_EQ(command({"pause"}).status, 0);
  post(queue(), 3001, 3007);
  queue_version(1234, 3);

  const Json json = traced({"diary_id=1234"});
  EXPECT_THAT(story({"diary_id=1234"}),
              ElementsAre("delivered", "delivered", "dead", "waiting", "same"));
  EXPECT_EQ(json["events"][1]["tables"][0]["version"], "2");
  EXPECT_EQ(json["events"][2]["letter"], "1");
  EXPECT_EQ(json["events"][3]["behind"], 7);
  EXPECT_EQ(json["events"][3]["time"].get<std::string>().substr(0, 10),
            queue().value("SELECT DATE(enqueued_at) FROM diary_queue LIMIT 1"));
  EXPECT_EQ(json["destination"][0]["row"]["title"], (Diary{1234, 2}.title()));
  const Outcome text = trace({"diary", "diary_id=1234"});
  EXPECT_EQ(text.status, 0);
  EXPECT_THAT(text.output, HasSubstr("from queue/diary_queue to weekly_diary, version 2\n"));
  EXPECT_THAT(text.output, HasSubstr("behind 7 rows; the queue is paused"));
  EXPECT_THAT(story({"diary_id=01234", "version=1"}), ElementsAre("delivered", "differs"));
  EXPECT_EQ(depth(), 8);
}

TEST_P(Trace, SaysWhatTheDestinationHasMadeOfIt) {
  tables("id INT, version INT, gone INT, title TEXT",
         "diary_id INT PRIMARY KEY, version INT, title TEXT");
  enqueue(
      "(1, 2, 0, 'new'), (1, 1, 0, 'old'), (2, 1, 0, 'b'), (3, 1, 0, 'c'), (4, 1, 0, 'd'), (4, 2, "
      "1, '')");
  start("columns: {id: diary_id}, delete_when: gone");
  ASSERT_TRUE(drained());
  destination()(
      "UPDATE weekly_diary SET title = 'edited' WHERE diary_id = 2; DELETE FROM weekly_diary "
      "WHERE diary_id = 3; INSERT INTO weekly_diary VALUES (5, 1, 'from before')");
  EXPECT_THAT(story({"diary_id=1"}), ElementsAre("delivered", "delivered", "same"));
  EXPECT_THAT(trace({"id=2"}).output,
              HasSubstr("title='edited' version=1\n    delivered: title='b'\n"));
  EXPECT_THAT(story({"id=4"}), ElementsAre("delivered", "delivered", "deleted"));
  EXPECT_THAT(trace({"title=d"}).output, HasSubstr("has no such row; trace it by its key"));
  EXPECT_THAT(story({"id=5"}), ElementsAre("present"));

  const std::string lost = trace({"id=3"}).output;
  const std::size_t since = lost.find("weeklyd replay diary --since '");
  ASSERT_NE(since, std::string::npos) << lost;
  ASSERT_EQ(command({"replay", "diary", "--since", lost.substr(since + 30, 23)}).status, 0);
  EXPECT_THAT(story({"id=3"}), ElementsAre("delivered", "same"));
}

TEST_P(Trace, PutsALetterInItsPlaceAmongTheRowsOfOneBatch) {
  tables("id INT, title TEXT, enqueued_at DECIMAL(16,6)", "id INT PRIMARY KEY, title VARCHAR(4)");
  enqueue("(1, 'a', 1700000000.1), (1, 'too long', 1700000000.2), (1, 'c', 1700000000.3)");
  command({"replay"});
  queue()(
      "SET @at = UNIX_TIMESTAMP(); UPDATE weeklyd_journal SET written_at = @at; UPDATE "
      "weeklyd_dead_letters SET failed_at = FROM_UNIXTIME(@at)");
  EXPECT_THAT(story({"id=1"}), ElementsAre("delivered", "dead", "delivered", "same"));
}

TEST_P(Trace, ThatFindsNothingSaysHowFarItLookedAndFails) {
  shipped_tables();
  EXPECT_THAT(trace({"diary_id=1"}).output, HasSubstr("its journal is empty"));
  post(queue(), 1, 5);
  ASSERT_EQ(command({"replay"}).status, 0);
  post(queue(), 6, 6);
  ASSERT_EQ(command({"replay"}).status, 0);
  queue()("UPDATE weeklyd_journal SET written_at = 1700000000 WHERE seq = 1");
  const Outcome outcome = trace({"diary_id=99"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("No such row was found"));
  EXPECT_THAT(outcome.output, HasSubstr("its journal reaches back to 2023-11-14 22:13:20 UTC"));
  EXPECT_THAT(story({"diary_id=1", "--since", "1h"}), ElementsAre("present"));
  EXPECT_THAT(story({"diary_id=6", "--since", "1h"}), ElementsAre("delivered", "same"));
  for (const char* term : {"diary_id=1 OR 1", "diary_id='1'", "posted_at=yesterday"})
    EXPECT_THAT(trace({term}).output, HasSubstr("its value cannot be")) << term;
  EXPECT_THAT(story({"title=" + Diary{1}.title(), "--since", "1h"}), ElementsAre("present"));
  destination().rows(insert_sql("weekly_diary", diaries(100, 15'000)));
  destination()("ALTER TABLE weekly_diary ADD FULLTEXT (title); ANALYZE TABLE weekly_diary");
  EXPECT_THAT(trace({"title=x"}).output, HasSubstr("weekly_diary itself was not searched"));

  EXPECT_EQ(trace({}).status, 2);
  const Outcome misspelt = trace({"dairy_id=1"});
  EXPECT_EQ(misspelt.status, 2);
  EXPECT_THAT(misspelt.output, HasSubstr("search by deleted, diary_id, "));

  queue()("UPDATE weeklyd_journal SET payload = 'damaged' WHERE seq = 1");
  EXPECT_THAT(trace({"diary_id=1"}).output,
              HasSubstr("its journal lacks rows from just before 2023"));
}

TEST_P(Trace, TakesTextAsItsColumnDoesAndPrintsItHarmlessly) {
  tables("k VARCHAR(9) CHARSET sjis, raw VARBINARY(4), at DATETIME, title TEXT",
         "k VARCHAR(9) PRIMARY KEY, raw VARBINARY(4), at DATETIME, title TEXT");
  enqueue("('表', 0xff00, '2027-01-10', CONCAT(CHAR(27), '[2J')), ('Ann', '', NULL, 'it''s')");
  start();
  ASSERT_TRUE(drained());
  for (const char* term : {"k=表", "raw=0xFF00", "at=2027-01-10", "k=ann", "title=it's"})
    EXPECT_THAT(story({term}), ElementsAre("delivered", "same")) << term;
  EXPECT_THAT(story({"k=🎍"}), IsEmpty());
  EXPECT_THAT(trace({"k=表"}).output, HasSubstr(R"(title='\x1b[2J')"));
  EXPECT_THAT(trace({"k=表"}).output, Not(HasSubstr("\x1b")));
}

TEST_P(Trace, FindsARowByAComputedColumnAlsoIfItWasRefusedOrDropped) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kNoJsonValue;
  host.create("diary_queue", "id INT, kind VARCHAR(9), payload TEXT");
  destination()(
      "CREATE TABLE posts (id INT PRIMARY KEY, n INT); CREATE TABLE photos (id INT PRIMARY KEY)");
  queue().rows(
      R"(INSERT INTO diary_queue (id, kind, payload) VALUES (7, 'post', '{"id": 1, "n": 1}'),
      (8, 'post', '{"id": 7, "n": 2}'), (9, 'photo', '{"id": 7}'), (10, 'post', '{"id": 2, "n": [1]}'),
      (11, 'spam', '{"id": 3}'), (12, 'post', '{"id": 930, "n": "a"b"}'))");
  start_with(yaml_to(R"yaml([
      {server: weekly, table: posts, where: "kind = 'post'",
       set: {id: "JSON_VALUE(payload, '$.id')", n: "JSON_VALUE(payload, '$.n')"}},
      {server: weekly, table: photos, where: "kind = 'photo'", set: {id: "JSON_VALUE(payload, '$.id')"}}])yaml",
                     "unmatched: drop, ignore: [id]"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(story({"id=7"}), ElementsAre("delivered", "delivered", "same", "same"));
  EXPECT_EQ(traced({"photos.id=7"})["events"].size(), 1);
  EXPECT_EQ(traced({"photos.id=7"})["events"][0]["row"]["id"], "9");
  EXPECT_EQ(traced({"diary_queue.id=7"})["destination"][0]["key"]["id"], "1");
  // MySQL evaluates the row and then refuses it, so there its key is known too.
  EXPECT_EQ(story({"id=2"}),
            (destination().is_mariadb() ? Lines{"dead"} : Lines{"dead", "absent"}));
  EXPECT_THAT(story({"id=3"}), ElementsAre("dropped"));
  EXPECT_THAT(trace({"id=930"}).output, HasSubstr("This may be the row"));
  EXPECT_THAT(trace({"id=931"}).output, HasSubstr("cannot be computed for 1 other row"));

  weekly.kill();
  EXPECT_THAT(trace({"id=7"}).output, HasSubstr("id is computed by the destination"));
}

TEST_P(Trace, InAnOutageStillTellsTheQueuesSide) {
  tables("id INT, title TEXT", "diary_id INT PRIMARY KEY, title TEXT");
  enqueue("(1, 'a')");
  start("columns: {id: diary_id}");
  ASSERT_TRUE(drained());
  weekly.kill();
  enqueue("(1, 'b')");
  ASSERT_TRUE(daemon->reaches("holding"));
  EXPECT_THAT(story({"diary_id=1"}), ElementsAre("delivered", "waiting"));
  const Outcome outcome = trace({"id=1"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("the destination could not be asked"));
}

TEST_P(Trace, MissesNoRowThatMovesMeanwhileAndShowsOnlySoMany) {
  shipped_tables();
  post(queue(), 1, 30'000);
  start("max_rows_per_second: 5000");
  do {
    const long next = std::min(destination().count("weekly_diary") + 300, 30'000L);
    ASSERT_THAT(traced({fmt::format("diary_id={}", next)})["events"], Not(IsEmpty())) << next;
  } while (depth() > 0);
  EXPECT_TRUE(has_all(30'000));
  const Json all = traced({"deleted=0"});
  EXPECT_EQ(all["events"].size(), 1000);
  EXPECT_EQ(all["searched"][0]["not_shown"], 29'000);
}

TEST_P(Trace, FindsRowsStoredUnderAFormerNameOrInSeveralParts) {
  tables("id INT, body LONGBLOB", "id INT PRIMARY KEY, body LONGBLOB");
  std::mt19937 random(1);
  std::string noise;
  while (noise.size() < 3'000'000) noise += fmt::format("{:08x}", random());
  enqueue(fmt::format("(4711, 0x{})", noise));
  ASSERT_EQ(command({"replay"}).status, 0);
  ASSERT_GT(queue().count("weeklyd_journal"), 1);
  host.alter("diary_queue", "CHANGE id diary_id INT");
  destination()("ALTER TABLE weekly_diary CHANGE id diary_id INT");
  start("columns: {id: diary_id}");
  EXPECT_THAT(story({"diary_id=4711"}), ElementsAre("delivered", "same"));
}

}  // namespace
}  // namespace weeklyd::test
