// A row never replaces a different row: not through a counter that starts again, nor a collation.

#include "support/site.h"

namespace weeklyd::test {
namespace {

class Counter : public Site {
 protected:
  void begin(const std::string& destination_key = "id", const std::string& more = "") {
    queue()(
        "CREATE TABLE diary_queue (id INT AUTO_INCREMENT PRIMARY KEY, title VARCHAR(9), gone INT)");
    destination()("CREATE TABLE weekly_diary ({} INT PRIMARY KEY, title VARCHAR(9), gone INT)",
                  destination_key);
    start(more);
    add("('one'), ('two')");
  }
  void add(const std::string& titles) {
    queue()("INSERT INTO diary_queue (title) VALUES {}", titles);
    ASSERT_TRUE(drained());
  }
};

TEST_F(Counter, ARestartOfMySql57OverwritesNothing) {
  if (!host.server().become("5.7")) GTEST_SKIP() << "it needs MySQL 5.7";
  begin();
  host.server().restart();
  add("('new')");
  EXPECT_THAT(delivered("id, title"), ElementsAre("1|one", "2|two"));
  EXPECT_THAT(command({"dead", "list"}).output, HasSubstr("comes from the queue's counter"));
}

TEST_F(Counter, ThroughColumnsOnlyAnEqualRowIsTakenForARedelivery) {
  begin("diary_id", "columns: {id: diary_id}");
  queue()("TRUNCATE diary_queue");
  add("('one'), ('TWO'), ('three')");
  EXPECT_THAT(delivered("diary_id, title"), ElementsAre("1|one", "2|two", "3|three"));
  EXPECT_EQ(host.dead_letters(), 1);
  EXPECT_EQ(command({"dead", "retry", "--all"}).status, 1);
  EXPECT_EQ(command({"dead", "retry", "--all", "--overwrite"}).status, 0);
  EXPECT_THAT(delivered("diary_id, title"), ElementsAre("1|one", "2|TWO", "3|three"));
}

TEST_F(Counter, ADeletionWithAReusedNumberRemovesNothing) {
  begin("id", "delete_when: gone");
  queue()("TRUNCATE diary_queue; INSERT INTO diary_queue (gone) VALUES (1), (1), (1)");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id, title"), ElementsAre("1|one", "2|two"));
  EXPECT_EQ(host.dead_letters(), 2);
}

TEST_F(Counter, ARewindOverwrites) {
  begin();
  destination()("UPDATE weekly_diary SET title = 'spoilt'");
  EXPECT_EQ(command({"replay", "--since", "1h"}).status, 0);
  EXPECT_THAT(delivered("id, title"), ElementsAre("1|one", "2|two"));
}

TEST_F(Counter, ProducersThatChooseTheIdsMaySaySo) {
  begin();
  reload(replaced(yaml(), "'diary_queue'", "'diary_queue', ids: producer"));
  queue()("INSERT INTO diary_queue (id, title) VALUES (1, 'edited')");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id, title"), ElementsAre("1|edited", "2|two"));
}

TEST_F(Counter, AFloodHoldsAndPrintsTheStatementsThatEndIt) {
  const auto many = [](std::string_view title) {
    std::string values = fmt::format("('{}')", title);
    for (int i = 1; i < 700; ++i) values += fmt::format(",('{}')", title);
    return values;
  };
  begin();
  destination()("ALTER TABLE weekly_diary ADD at TIMESTAMP NULL");
  queue()("ALTER TABLE diary_queue ADD at TIMESTAMP NOT NULL DEFAULT '2020-01-01' ON UPDATE NOW()");
  add(many("old"));
  queue()("TRUNCATE diary_queue; INSERT INTO diary_queue (title) VALUES {}", many("new"));
  ASSERT_TRUE(holds(700, "to raise the counter and renumber", Fault::ShownByRows));
  const std::string status = command({"status"}).output;
  const std::size_t from = status.find("LOCK TABLES");
  queue().rows(status.substr(from, status.find("UNLOCK TABLES") + 13 - from));
  add("('next')");
  EXPECT_THAT(
      destination()("SELECT title, COUNT(*) FROM weekly_diary GROUP BY title ORDER BY MIN(id)"),
      ElementsAre("one|1", "two|1", "old|700", "new|700", "next|1"));
  EXPECT_EQ(destination().count("weekly_diary WHERE at > '2021-01-01'"), 0);
  EXPECT_EQ(host.dead_letters(), 0);
}

class Collations : public Site {
 protected:
  using Site::Site;

  /// Delivers `keys`, each with its number, from one collation of utf8mb4 into another.
  Lines deliver(const std::string& from, const std::string& to, const Lines& keys) {
    const auto key = [](const std::string& rules) {
      return fmt::format("k VARCHAR(9) COLLATE utf8mb4_{} NOT NULL, n INT", rules);
    };
    tables(key(from) + ", gone INT", key(to) + ", PRIMARY KEY (k)");
    start("delete_when: gone");
    for (std::size_t n = 0; n < keys.size(); ++n) enqueue(fmt::format("('{}', {}, 0)", keys[n], n));
    EXPECT_TRUE(drained());
    return delivered("n, k");
  }
  Lines after_deleting(const std::string& key) {
    enqueue(fmt::format("('{}', 0, 1)", key));
    EXPECT_TRUE(drained());
    return delivered("n, k");
  }
};

TEST_F(Collations, OneThatTheDestinationDoesNotKnowStillDecides) {
  if (!host.server().become("8.4")) GTEST_SKIP() << "it needs MySQL 8.4";
  EXPECT_THAT(deliver("0900_ai_ci", "general_ci", {"🍣", "🍺", "ann", "ANN"}),
              ElementsAre("0|🍣", "3|ANN"));
  EXPECT_EQ(host.dead_letters(), 1);
  EXPECT_THAT(after_deleting("🍺"), ElementsAre("0|🍣", "3|ANN"));
  EXPECT_THAT(after_deleting("Ann"), ElementsAre("0|🍣"));
}

TEST_F(Collations, KanaAreNotMergedTheOtherWay) {
  if (!weekly.become("8.4")) GTEST_SKIP() << "it needs MySQL 8.4";
  EXPECT_THAT(deliver("general_ci", "0900_ai_ci", {"はは", "ぱぱ", "🍣", "🍺"}),
              ElementsAre("0|はは", "2|🍣", "3|🍺"));
  EXPECT_EQ(host.dead_letters(), 1);
  EXPECT_THAT(command({"check"}).output,
              HasSubstr("only the destination tells apart stay separate rows"));
}

TEST_F(Collations, ATrailingSpaceIsNotMerged) {
  if (!host.server().become("8.4")) GTEST_SKIP() << "it needs MySQL 8.4";
  EXPECT_THAT(deliver("0900_bin", "bin", {"a", "a "}), ElementsAre("0|a"));
  EXPECT_EQ(host.dead_letters(), 1);
}

class CollationsOfQ4m : public Collations {
 protected:
  CollationsOfQ4m() : Collations(Engine::Q4m) {}
};

TEST_F(CollationsOfQ4m, TwoThatIgnoreCaseStillDiffer) {
  EXPECT_THAT(deliver("general_ci", "unicode_ci", {"はは", "ぱぱ", "ann", "ANN"}),
              ElementsAre("0|はは", "3|ANN"));
  EXPECT_EQ(host.dead_letters(), 1);
}

using Spellings = Site;

TEST_F(Spellings, OfOneNumberOrTimeAreNotMergedInAKey) {
  tables("n VARCHAR(9), at VARCHAR(30), title TEXT",
         "n INT, at DATETIME, title TEXT, PRIMARY KEY (n, at)");
  enqueue(
      "('7', '2027-01-01 00:00:00', 'first'), ('7.0', '2027-01-01 00:00:00', 'other'), ('7', "
      "'2027-01-01', 'other')");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("title"), ElementsAre("first"));
  EXPECT_EQ(host.dead_letters(), 2);
}

using Members = EachEngine;
FOR_EACH_ENGINE(Members);

TEST_P(Members, OfAnEnumOrSetArriveInAnyCharacterSetAndALookAlikeDoesNot) {
  tables("e VARCHAR(9), j ENUM('表', '裏') CHARSET cp932, s VARCHAR(9) CHARSET utf16, id INT",
         "e ENUM('🍣', 'a\\nb') COLLATE utf8mb4_general_ci, j ENUM('表'), s SET('x', '漢') CHARSET "
         "ujis, id INT PRIMARY KEY");
  enqueue(
      "('🍣', '表', 'x,漢', 1), ('a\\nb', NULL, '', 2), ('🍺', '表', '', 3), (NULL, '裏', '', 4), "
      "(NULL, NULL, '漢,x', 5)");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id, e, j, s"), ElementsAre("1|🍣|表|x,漢", "2|a\nb|NULL|"));
  EXPECT_EQ(host.dead_letters(), 3);
}

TEST_P(Members, ThatAServerShowsAlikeAreStillToldApart) {
  tables("id INT, e ENUM('🍺') COLLATE utf8mb4_general_ci",
         "id INT PRIMARY KEY, e ENUM('🍣') COLLATE utf8mb4_general_ci");
  enqueue("(1, 1)");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), IsEmpty());
}

using ConvertedKeys = Site;

TEST_F(ConvertedKeys, TwoCodesForOneCharacterAreNotMerged) {
  tables("id VARCHAR(9) COLLATE cp932_bin, title TEXT, gone INT",
         "id VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY, title TEXT");
  enqueue(
      "(0x81E0, 'usual', 0), (0x8790, 'other', 0), (0x8790, '', 1), (0x82A0, 'a', 0), (0x82A2, "
      "'i', 0), (0x82A2, '', 1)");
  command({"replay"}, "delete_when: gone");
  EXPECT_THAT(delivered(), ElementsAre("≒|usual", "あ|a"));
  EXPECT_EQ(host.dead_letters(), 2);
}

TEST_F(ConvertedKeys, TwoInstantsWithOneReadingAreNotMerged) {
  destination()(
      "INSERT INTO mysql.time_zone VALUES (9, 'N'); INSERT INTO mysql.time_zone_name VALUES "
      "('Autumn', 9);"
      "INSERT INTO mysql.time_zone_transition_type VALUES (9, 0, -14400, 1, 'S'), (9, 1, -18000, "
      "0, 'W');"
      "INSERT INTO mysql.time_zone_transition VALUES (9, 1772953200, 0), (9, 1793512800, 1); SET "
      "GLOBAL time_zone = 'Autumn'");
  tables("at TIMESTAMP NULL, title TEXT", "at DATETIME PRIMARY KEY, title TEXT");
  enqueue(
      "(FROM_UNIXTIME(1793511000), 'summer'), (FROM_UNIXTIME(1793514600), 'winter'), "
      "(FROM_UNIXTIME(1793518200), 'later')");
  command({"replay"});
  EXPECT_THAT(delivered(), ElementsAre("2026-11-01 01:30:00|summer", "2026-11-01 02:30:00|later"));
  EXPECT_EQ(host.dead_letters(), 1);
}

TEST_F(ConvertedKeys, ADeletionTakesNoMemberThatOnlyLooksLikeItsKey) {
  tables("id VARCHAR(9) COLLATE utf8mb4_bin, title TEXT, gone INT",
         "id ENUM('é', 'ü') COLLATE utf8mb4_general_ci PRIMARY KEY, title TEXT");
  enqueue("('é', 'kept', 0), ('ü', 'gone', 0), ('É', '', 1), ('ü', '', 1)");
  command({"replay"}, "delete_when: gone");
  EXPECT_THAT(delivered(), ElementsAre("é|kept"));
}

using SystemVersioning = Site;

TEST_F(SystemVersioning, TheEndOfAPeriodIsNoPartOfAKey) {
  if (!destination().is_mariadb()) GTEST_SKIP() << "only MariaDB has it";
  tables("id INT, title VARCHAR(9), gone INT",
         "id INT PRIMARY KEY, title VARCHAR(9) UNIQUE, since TIMESTAMP(6) AS ROW START, "
         "`until` TIMESTAMP(6) AS ROW END, PERIOD FOR SYSTEM_TIME (since, `until`)",
         "WITH SYSTEM VERSIONING");
  EXPECT_EQ(command({"check"}, "delete_when: gone").status, 0);
  for (const char* rows :
       {"(1, 'a', 0), (2, 'b', 0)", "(1, 'c', 0), (2, '', 1), (3, 'c', 0)", "(2, 'd', 0)"}) {
    enqueue(rows);
    command({"replay"}, "delete_when: gone");
  }
  EXPECT_THAT(delivered("id, title"), ElementsAre("1|c", "2|d"));
  EXPECT_THAT(reasons(), ElementsAre(HasSubstr("unique key")));
  EXPECT_EQ(destination().count("weekly_diary FOR SYSTEM_TIME ALL"), 4);
}

}  // namespace
}  // namespace weeklyd::test
