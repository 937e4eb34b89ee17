// `weeklyd dead list`, `retry` and `drop`.

#include "support/site.h"

namespace weeklyd::test {
namespace {

class Dead : public Site {
 protected:
  using Site::Site;

  /// Has the daemon refuse those of `rows` whose title is long, and then widens the column.
  void refuse(const std::string& columns, const std::string& rows) {
    tables(columns + ", title TEXT", columns + ", title VARCHAR(4), PRIMARY KEY (id)");
    enqueue(rows);
    start();
    ASSERT_TRUE(drained());
    destination()("ALTER TABLE weekly_diary MODIFY title VARCHAR(20)");
  }
};

class DeadBesideQ4m : public Dead {
 protected:
  DeadBesideQ4m() : Dead(Engine::Q4m) {}
};

TEST_F(DeadBesideQ4m, ARetryWritesTheRowByteForByteAndTheDaemonGoesOn) {
  refuse(
      "id INT, raw BLOB, sj TEXT CHARSET cp932",
      R"((1, 0xff00275c, _cp932 0x955cfa40, 'it''s\n\0 🎍 '), (2, NULL, '', 'still far too long for the column'))");
  const Outcome outcome = command({"dead", "retry", "--all"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("2 stays: refused again: Data too long"));
  EXPECT_THAT(outcome.output, HasSubstr("1 dead letter delivered or superseded, 1 kept"));
  EXPECT_THAT(delivered("id, HEX(raw), HEX(sj), HEX(title)"),
              ElementsAre("1|FF00275C|955CFA40|697427730A0020F09F8E8D20"));
  EXPECT_EQ(host.dead_letters(), 1);
  enqueue("(3, '', '', 'next')");
  EXPECT_TRUE(drained());
}

TEST_F(Dead, AreListedWithControlCharactersEscaped) {
  refuse("id INT, sj TEXT CHARSET cp932, raw BLOB",
         "(1, '表', 0xff, CONCAT('日記', CHAR(27), '[2J', CHAR(10)))");
  const std::string text = command({"dead", "list"}).output;
  EXPECT_THAT(text, HasSubstr("error 1406: Data too long for column 'title'"));
  EXPECT_THAT(text, HasSubstr(R"(id=1 sj='表' raw=0xff title='日記\x1b[2J\n')"));
  EXPECT_THAT(
      command({"dead", "list", "--json"}).output,
      HasSubstr(
          R"("row":{"id":"1","sj":"\u8868","raw":{"hex":"ff"},"title":"\u65e5\u8a18\u001b[2J\n")"));
}

TEST_F(Dead, AreFilteredAndDropped) {
  refuse("id INT", "(1, 'too long'), (NULL, 'a'), (3, 'too long')");
  queue()("UPDATE weeklyd_dead_letters SET failed_at = NOW() - INTERVAL 2 DAY WHERE id = 3");
  const auto listed = [&](Lines filter) {
    filter.insert(filter.begin(), {"dead", "list"});
    return occurrences(command(filter).output, " ago ");
  };
  EXPECT_EQ(listed({"--pipeline", "diary"}), 3);
  EXPECT_EQ(listed({"--code", "1406"}), 2);
  EXPECT_EQ(listed({"--code", "1406", "--newer-than", "1d"}), 1);
  EXPECT_EQ(listed({"--older-than", "3d"}), 0);

  EXPECT_EQ(command({"dead", "drop"}).status, 2);
  EXPECT_EQ(command({"dead", "drop", "1", "--all"}).status, 2);
  EXPECT_EQ(command({"dead", "drop", "1 OR 1"}).status, 2);
  EXPECT_THAT(command({"dead", "drop", "1", "99"}).output,
              HasSubstr("no dead letter 99; nothing was done"));
  EXPECT_EQ(host.dead_letters(), 3);
  EXPECT_THAT(command({"dead", "drop", "--all", "--older-than", "1d"}).output,
              HasSubstr("1 dead letter dropped"));
  EXPECT_EQ(command({"dead", "drop", "2"}).status, 0);
  EXPECT_THAT(queue()("SELECT id FROM weeklyd_dead_letters"), ElementsAre("1"));
}

TEST_F(Dead, WithNoVersionAKeyThatIsThereIsLeftAloneUnlessToldOtherwise) {
  refuse("id INT", "(1, 'old and long'), (1, 'new'), (2, 'first long'), (2, 'second long')");
  const Outcome outcome = command({"dead", "retry", "--all"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("1 stays: its key is already there"));
  EXPECT_THAT(delivered(), ElementsAre("1|new", "2|second long"));
  EXPECT_EQ(command({"dead", "retry", "1", "--overwrite"}).status, 0);
  EXPECT_THAT(delivered(), ElementsAre("1|old and long", "2|second long"));
}

TEST_F(Dead, WithAVersionARetryNeverReplacesANewerRow) {
  refuse("id INT, version INT",
         "(1, 1, 'old and long'), (1, 2, 'new'), (2, 1, 'old'), (2, 2, 'new and long'),"
         "(3, 1, 'early and long'), (3, 1, 'late')");
  EXPECT_THAT(command({"dead", "retry", "--all"}).output,
              HasSubstr("2 dead letters delivered or superseded, 1 kept"));
  EXPECT_THAT(delivered(), ElementsAre("1|2|new", "2|2|new and long", "3|1|late"));
}

TEST_F(Dead, ARetryDoesNotUndoADeletion) {
  tables("id INT, gone INT, title TEXT", "id INT PRIMARY KEY, title VARCHAR(4)");
  enqueue("(1, 0, 'too long'), (1, 1, '')");
  start("delete_when: gone");
  ASSERT_TRUE(drained());
  destination()("ALTER TABLE weekly_diary MODIFY title TEXT");
  EXPECT_THAT(command({"dead", "retry", "--all"}).output,
              HasSubstr("1 stays: its key may have been deleted"));
  EXPECT_THAT(delivered(), IsEmpty());
}

TEST_F(Dead, OutliveASchemaChangeAndAnOutage) {
  refuse("id INT, mood INT", "(1, 5, 'too long')");
  host.alter("diary_queue", "DROP mood");
  destination()("ALTER TABLE weekly_diary DROP mood");
  weekly.kill();
  EXPECT_EQ(command({"dead", "retry", "--all"}).status, 1);
  weekly.start();
  EXPECT_EQ(command({"dead", "retry", "--all"}).status, 0);
  EXPECT_THAT(delivered(), ElementsAre("1|too long"));
}

TEST_F(Dead, ARowKeptInPartsComesBackWhole) {
  tables("id INT, body LONGBLOB", "id INT PRIMARY KEY, body BLOB");
  enqueue("(1, REPEAT('abc', 600000))");
  ASSERT_EQ(command({"replay"}).status, 1);
  ASSERT_GT(queue().count("weeklyd_dead_letter_parts"), 0);
  destination()("ALTER TABLE weekly_diary MODIFY body LONGBLOB");
  EXPECT_EQ(command({"dead", "retry", "1"}).status, 0);
  EXPECT_THAT(delivered("body = REPEAT('abc', 600000)"), ElementsAre("1"));
  EXPECT_EQ(queue().count("weeklyd_dead_letter_parts"), 0);
}

TEST_F(Dead, AnIdThatTwoHostsHaveIsNotGuessedAt) {
  refuse("id INT", "(1, 'too long')");
  QueueHost other(Engine::InnoDb);
  other.create("diary_queue", "id INT, title TEXT");
  other.sql()("INSERT INTO diary_queue (id) VALUES (NULL)");
  const ConfigFile fleet(
      replaced(replaced(yaml(), "}]", "}, {server: other, table: diary_queue}]"),
               "pipelines:", server_yaml("other", other.login()) + "pipelines:"));
  fleet.run({"replay"});
  EXPECT_THAT(fleet.run({"dead", "drop", "1"}).output, HasSubstr("could be queue:1 or other:1"));
  EXPECT_EQ(fleet.run({"dead", "drop", "other:1"}).status, 0);
  EXPECT_EQ(other.dead_letters(), 0);
  EXPECT_EQ(host.dead_letters(), 1);
}

}  // namespace
}  // namespace weeklyd::test
