// `weeklyd peek` and `skip`, and what a hold says to do.

#include <nlohmann/json.hpp>

#include "support/site.h"

namespace weeklyd::test {
namespace {

using Json = nlohmann::json;

class Skip : public EachEngine {
 protected:
  void SetUp() override { tables("id INT, title TEXT", "id INT PRIMARY KEY, title TEXT"); }

  /// With an error that may as well be the server's fault.
  void refuse(const std::string& condition) {
    destination()(
        "CREATE TRIGGER odd BEFORE INSERT ON weekly_diary FOR EACH ROW IF {} THEN INSERT "
        "INTO missing VALUES (1); END IF",
        condition);
  }
  std::string oldest() { return Json::parse(command({"peek", "--json"}).output).at(0)["digest"]; }
  /// Waits for `status` to name a row, and another than the `last`.
  std::string held_row(const std::string& last = "") {
    Json digest;
    EXPECT_TRUE(eventually([&] {
      digest = Json::parse(command({"status", "--json"}).output)["queues"][0]["row_digest"];
      return digest.is_string() && digest != last;
    }));
    return digest;
  }
};
FOR_EACH_ENGINE(Skip);

TEST_P(Skip, PeekShowsTheOldestRowsAndTakesNone) {
  EXPECT_THAT(command({"peek"}).output, HasSubstr("no row is waiting"));
  enqueue("(1, CONCAT('日記', CHAR(27)))");
  for (int id = 2; id <= 40; ++id) enqueue(fmt::format("({}, NULL)", id));
  EXPECT_THAT(command({"peek"}).output, HasSubstr(R"(id=1 title='日記\x1b')"));
  EXPECT_EQ(Json::parse(command({"peek", "--json"}).output).size(), 10);
  const Json rows = Json::parse(command({"peek", "diary", "-n", "35", "--json"}).output);
  ASSERT_EQ(rows.size(), 35);
  EXPECT_EQ(rows[34]["row"]["id"], "35");
  EXPECT_EQ(command({"peek", "-n", "0"}).status, 2);
  EXPECT_EQ(depth(), 40);

  start("max_rows_per_second: 20");
  while (depth() > 0) ASSERT_EQ(command({"peek", "-n", "1000"}).status, 0);
  EXPECT_EQ(destination().count("weekly_diary"), 40);
}

TEST_P(Skip, MovesOneCopyOfTheHeldRowAndTheDaemonGoesOn) {
  refuse("NEW.title = 'bad'");
  enqueue("(1, 'good'), (2, 'bad'), (2, 'bad'), (2, 'mended')");
  start();
  const std::string digest = held_row();
  EXPECT_EQ(oldest(), digest);
  EXPECT_THAT(command({"status"}).output, HasSubstr("'weeklyd skip " + digest + "'"));
  EXPECT_THAT(daemon->log(), HasSubstr("'weeklyd skip " + digest + "'"));
  EXPECT_EQ(command({"skip"}).status, 2);
  EXPECT_THAT(command({"skip", "00000000"}).output, HasSubstr("no queue is at row 00000000"));
  EXPECT_THAT(daemon->log(), Not(HasSubstr("standing by")));

  const Outcome outcome = command({"skip", digest});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, HasSubstr("is now dead letter 1:\n    id=2 title='bad'"));
  EXPECT_EQ(depth(), 2);
  EXPECT_EQ(Json::parse(command({"skip", "diary", oldest(), "--json"}).output)["row"]["title"],
            "bad");
  EXPECT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|good", "2|mended"));
  EXPECT_THAT(command({"dead", "list"}).output, HasSubstr("skipped: Table"));
}

TEST_P(Skip, WorksWithNoDaemonAndWhilePausedAndKeepsTheRowWhole) {
  refuse("NEW.id = 1");
  enqueue("(1, REPEAT('長', 20000)), (2, 'good')");
  ASSERT_EQ(command({"pause"}).status, 0);
  EXPECT_EQ(command({"skip", oldest()}).status, 0);
  EXPECT_THAT(command({"skip", oldest()}).output, HasSubstr("the destination takes this row"));
  EXPECT_EQ(depth(), 1);
  EXPECT_THAT(delivered(), IsEmpty());
  destination()("DROP TRIGGER odd");
  EXPECT_EQ(command({"dead", "retry", "--all"}).status, 0);
  EXPECT_THAT(delivered("title = REPEAT('長', 20000)"), ElementsAre("1"));
}

TEST_P(Skip, IsRefusedWhenTheHoldIsAboutNoRowAndTheHoldSaysWhatToDo) {
  start();
  enqueue("(1, 'a')");
  ASSERT_TRUE(drained());
  const auto refuses = [&](const std::string& next) {
    enqueue("(2, 'b')");
    EXPECT_TRUE(daemon->logs("; next: " + next));
    EXPECT_TRUE(
        eventually([&] { return command({"status"}).output.contains("\n  next: " + next); }));
    EXPECT_THAT(command({"status"}).output, Not(HasSubstr("skip")));
    const Outcome outcome = command({"skip", oldest()});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.output, HasSubstr("not about one row"));
    EXPECT_EQ(host.dead_letters(), 0);
  };
  destination()("SET GLOBAL read_only = 1");
  refuses("turn read_only off on the primary of server weekly");
  destination()("RENAME TABLE weekly_diary TO away; SET GLOBAL read_only = 0");
  refuses("run 'weeklyd check', and mend what");
  weekly.kill();
  refuses("run 'weeklyd check' to see why server weekly does not answer");
  EXPECT_EQ(depth(), 3);
}

TEST_P(Skip, TellsARowThatHangsFromATableThatDoes) {
  destination_keys = "timeout: 2s";
  destination()(
      "CREATE TABLE slow (id INT); INSERT INTO slow VALUES (1), (2); CREATE TRIGGER odd BEFORE "
      "INSERT ON weekly_diary FOR EACH ROW IF NEW.id IN (SELECT id FROM slow) THEN DO SLEEP(60); "
      "END IF");
  enqueue("(1, 'hangs'), (1, 'the same key'), (2, 'other')");
  EXPECT_THAT(command({"skip", oldest()}).output, HasSubstr("not about one row"));
  for (const std::string& id :
       destination()("SELECT id FROM information_schema.PROCESSLIST WHERE state = 'User sleep'"))
    destination()("KILL {}", id);
  destination()("DELETE FROM slow WHERE id = 2");
  EXPECT_EQ(command({"skip", oldest()}).status, 0);
  EXPECT_EQ(depth(), 2);
  EXPECT_THAT(delivered(), IsEmpty());
}

TEST_P(Skip, GetsARewindPastEachRowThatItHoldsAtAlsoAfterARestart) {
  enqueue("(1, 'a'), (2, 'b'), (3, 'c')");
  start();
  ASSERT_TRUE(drained());
  refuse("NEW.id > 1 AND NEW.id < 4");
  forget_everything();
  const std::string second = held_row();
  enqueue("(4, 'd')");
  EXPECT_THAT(command({"peek"}).output, HasSubstr("the rows of a rewind go first"));
  EXPECT_THAT(command({"skip", oldest()}).output, HasSubstr("no queue is at row"));
  EXPECT_THAT(command({"skip", second}).output, HasSubstr("The rewind will go on without it"));
  const std::string third = held_row(second);
  EXPECT_THAT(command({"trace", "id=3"}).output, HasSubstr("the rewind has yet to reach it"));
  daemon->stop();
  EXPECT_THAT(command({"skip", third}).output, HasSubstr("id=3 title='c'"));
  daemon->restart();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|a", "4|d"));

  destination()("DROP TRIGGER odd");
  EXPECT_EQ(command({"dead", "retry", "--all"}).status, 0);
  EXPECT_THAT(delivered(), ElementsAre("1|a", "2|b", "3|c", "4|d"));
}

TEST_P(Skip, GetsAFillPastItsRowToo) {
  enqueue("(1, 'a'), (2, 'b')");
  start();
  ASSERT_TRUE(drained());
  refuse("NEW.id = 2");
  destination()("DELETE FROM weekly_diary");
  EXPECT_THAT(command({"replay", "--since", "1h", "--table", "weekly_diary"}).output,
              HasSubstr("'weeklyd skip "));
  EXPECT_EQ(command({"skip", held_row()}).status, 0);
  enqueue("(3, 'c')");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|a", "3|c"));
}

}  // namespace
}  // namespace weeklyd::test
