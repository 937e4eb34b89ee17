// `set`, `where`, `delete_when` and `insert_only`, for one table.

#include "support/site.h"

namespace weeklyd::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

using Expressions = EachDestination;
FOR_EACH_DESTINATION(Expressions);

TEST_P(Expressions, SeeTheQueuesColumnsWithTheirTypes) {
  tables(
      "id BIGINT UNSIGNED, n INT, d DECIMAL(30,10), f DOUBLE, day DATE, t TIME(3), at DATETIME(6), "
      "ts TIMESTAMP(3) NULL, "
      "exact VARCHAR(8) COLLATE utf8mb4_bin, lax VARCHAR(8) CHARSET utf8, sj VARCHAR(8) CHARSET "
      "cp932, raw BLOB, bits BIT(8), e ENUM('a', 'b')",
      "id BIGINT UNSIGNED PRIMARY KEY, numbers TEXT, times TEXT, texts TEXT, f DOUBLE, raw BLOB");
  enqueue(
      "(18446744073709551615, -10, 12345678901234567890.0000000001, 0.1, '2027-01-31', "
      "'-01:00:00.5', '2027-01-01 00:00:00.000001', '2027-01-01 00:00:00.25', 'A', 'A', '表', "
      "0xff00275c, 5, 'b'),"
      "(2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)");
  destination()("SET GLOBAL time_zone = '+09:00'");
  start_with(shaped(
      R"x(set: {id: id - 1, numbers: "CONCAT_WS(' ', n < 9, d + 1, bits + 1)", f: f + 0.2, raw: REVERSE(raw),)x"
      R"x( times: "CONCAT_WS(' ', day + INTERVAL 1 MONTH, t, at, ts, UNIX_TIMESTAMP(ts) * 1000 DIV 1)",)x"
      R"x( texts: "CONCAT_WS(' ', exact = 'a', lax = 'a', CONCAT(exact, sj, '🍣'), LENGTH(sj), e)"})x"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(
      delivered("id, numbers, times, texts, f, HEX(raw)"),
      ElementsAre(
          "1||||NULL|NULL",
          "18446744073709551614|1 12345678901234567891.0000000001 6|2027-02-28 -01:00:00.500 "
          "2027-01-01 00:00:00.000001 "
          "2027-01-01 09:00:00.250 1798761600250|0 1 A表🍣 2 b|0.30000000000000004|5C2700FF"));
}

TEST_P(Expressions, WhatTheServerWouldLetPassInSilenceIsADeadLetter) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kNoJsonValue;
  tables("payload BLOB", "id INT PRIMARY KEY, title TEXT");
  enqueue(fmt::format(
      R"(('{{"id":2,"title":"good"}}'), ('{{"id":4.6,"title":"rounded"}}'), ('{{"id":2,"title":"cut of'),
      (CONCAT(_binary'{{"id":3,"title":"', 0xff, '"}}')), ('{{"title":"no key"}}'), ('{{"id":"7; DROP TABLE weekly_diary"}}'),
      ('{{"id":8,"title":"'');--\\\\"}}'), ('{{"id":9,"title":"{}"}}'), ('{{"id":10}}'))",
      std::string(600, 'a')));
  start_with(shaped(R"x(set: {id: "JSON_VALUE(CONVERT(payload USING utf8mb4), '$.id')",)x"
                    R"x( title: "JSON_VALUE(CONVERT(payload USING utf8mb4), '$.title')"})x"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(),
              ElementsAre("2|good", "8|');--\\", "9|" + std::string(600, 'a'), "10|NULL"));
  EXPECT_THAT(reasons(),
              ElementsAre(HasSubstr("would be rounded"),
                          AllOf(HasSubstr("table weekly_diary: id: "), HasSubstr("JSON")),
                          HasSubstr("id: Invalid"), HasSubstr("identifies no row"),
                          HasSubstr("is not a number")));
  EXPECT_THAT(daemon->log(), Not(HasSubstr("cut of")));
}

TEST_P(Expressions, OneThatFailsForARowCostsOnlyThatRowAndOnlyIfTheRowNeedsIt) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kNoJsonValue;
  tables("id INT, n BIGINT, text VARCHAR(20), gone INT",
         "id INT PRIMARY KEY, share INT, at DATETIME, ts TIMESTAMP NULL, latin TEXT, field TEXT");
  enqueue(
      R"((1, 2, 'plain', 0), (2, 0, 'plain', 0), (3, -1, 'plain', 0), (4, 2, '🍣', 0), (5, 2, '{"a": 1}', 0), (6, 2, '{"a": 1', 0),
             (7, 1798761600000, 'plain', 0), (8, 2, 'plain', 0), (8, 0, '{🍣', 1))");
  start_with(shaped(
      R"x(delete_when: gone > 0, set: {share: 10 DIV n, at: FROM_UNIXTIME(n), ts: FROM_UNIXTIME(n), latin: CONVERT(text USING latin1),)x"
      R"x( field: "IF(text LIKE '{%', JSON_VALUE(text, '$.a'), text)"})x"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id, share, ts, field"),
              ElementsAre("1|5|1970-01-01 00:00:02|plain", "5|5|1970-01-01 00:00:02|1"));
  EXPECT_THAT(reasons(),
              ElementsAre(HasSubstr("share: Division by 0"),
                          HasSubstr("at: a function cannot take"), HasSubstr("latin: "),
                          HasSubstr("field: "), HasSubstr("at: a function cannot take")));
}

TEST_P(Expressions, BytesThatAreNotInTheirCharacterSetAreNotCutOrReplaced) {
  tables("id INT, a BLOB, b BLOB", "id INT PRIMARY KEY, a TEXT, b TEXT");
  enqueue(
      "(1, 0x41ff41, ''), (2, 0x41e381, ''), (3, '', 0xc6fcb5), (4, '', 0xada1), (5, 0x41, "
      "0xc6fc)");
  start_with(shaped("set: {a: CONVERT(a USING utf8mb4), b: CONVERT(b USING ujis)}"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("5|A|日"));
  EXPECT_EQ(host.dead_letters(), 4);
}

TEST_P(Expressions, BesideNowABadValueIsStillItsRowsFaultAndNoneIsBlanked) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kNoJsonValue;
  tables("id INT, p TEXT", "id INT PRIMARY KEY, at DATETIME, title TEXT, latin TEXT");
  enqueue(R"((1, '{"t":"good"}'), (1, '{"t":{"a":1}}'), (2, '{"t":"日"}'), (3, '{"time":'))");
  start_with(
      shaped(R"x(set: {at: "COALESCE(FROM_UNIXTIME(JSON_VALUE(p, '$.time')), NOW())",)x"
             R"x( title: "JSON_VALUE(p, '$.t')", latin: CAST(p AS CHAR CHARACTER SET latin1)})x"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id, title"),
              ElementsAre(destination().is_mariadb() ? "1|good" : R"(1|{"a": 1})"));
}

TEST_P(Expressions, NoFunctionBlanksAValueAndNumbersArriveHoweverJsonSpellsThem) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kNoJsonValue;
  tables("id INT, hex TEXT, day DATE, micros BIGINT, p TEXT",
         "id INT PRIMARY KEY, bytes BLOB, seconds BIGINT, at DATETIME(6), f DOUBLE, d "
         "DECIMAL(9,8), point POINT");
  enqueue(
      R"((1, '41', '1970-01-02', 1700000000123456, '{"f":139.69170639999999,"d":1e-7}'), (2, NULL, NULL, NULL, '{"f":1.0E10}'),
             (3, 'zz', NULL, NULL, NULL), (4, NULL, '1960-01-01', NULL, NULL), (5, NULL, NULL, NULL, '{"d":1e-9}'))");
  start_with(shaped(
      R"x(set: {bytes: UNHEX(hex), seconds: UNIX_TIMESTAMP(day), at: FROM_UNIXTIME(micros / 1000000),)x"
      R"x( f: "JSON_VALUE(p, '$.f')", d: "JSON_VALUE(p, '$.d')", point: "POINT(id, id)"})x"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id, bytes, seconds, at, f, d, ST_X(point)"),
              ElementsAre("1|A|86400|2023-11-14 22:13:20.123456|139.6917064|0.00000010|1",
                          "2|NULL|NULL|NULL|10000000000|NULL|2"));
}

TEST_P(Expressions, InsertOnlyKeepsWhatCameFirstAndAComputedVersionCounts) {
  tables("id INT, title TEXT, rev TEXT",
         "id INT PRIMARY KEY, title TEXT, first_title TEXT, v INT, seen DATETIME, author TEXT");
  destination()("CREATE TABLE author (id INT, title TEXT); INSERT INTO author VALUES (1, 'ann')");
  enqueue("(1, 'second', '9'), (1, 'third', '10'), (1, 'first', '8')");
  start_with(shaped(
      R"x(version: v, insert_only: [first_title], set: {first_title: title, v: rev + 0, seen: NOW(), author: "(SELECT MAX(title) FROM author)"})x"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id, title, first_title, v, seen > '2020-01-01', author"),
              ElementsAre("1|third|second|10|1|ann"));
}

TEST_P(Expressions, OneThatCanNeverWorkIsAnErrorWithItsLineAndAHold) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kNoJsonValue;
  tables("id INT, title TEXT, day INT", "id INT PRIMARY KEY, title TEXT, v INT, ts TIMESTAMP NULL");
  destination()("CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN 2 * n");
  enqueue("(1, 'a', 1)");
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"set: {v: day +}", "yaml:[0-9]+: pipelines.diary.to.set.v: .*SQL syntax"},
      {"set: {v: dya}", "set.v: Unknown column 'dya'.*did you mean day"},
      {"where: dya = 1", "to.where: Unknown column 'dya'"},
      {"set: {vv: day}", "set.vv: weekly_diary has no such column; did you mean v"},
      {R"x(set: {v: "JSON_VALUE(title, 'v') + day"})x", "set.v: .*JSON path"},
      {"where: title REGEXP '(' OR day", "to.where: .*[Rr]eg"},
      {R"x(set: {ts: "CONVERT_TZ(FROM_UNIXTIME(day), 'UTC', 'Asia/Tokio')"})x",
       "set.ts: the server has no such time zone"},
      {"set: {v: SUM(day)}", "set.v: Invalid use of group function"},
      {"set: {ts: day + 0}", "set.ts: it gives a number.*FROM_UNIXTIME"},
      {"set: {id: twice(id + day)}", "set.id: the key must come from the row alone.*twice"},
      {"set: {v: day + UNIX_TIMESTAMP()}, version: v",
       "set.v: the version must come from the row alone"},
      {"set: {v: day}, insert_only: id", "'insert_only' names weekly_diary.id, which is its key"},
      {"set: {ts: NOW() + INTERVAL 1 DAY}", "column day of queue/diary_queue has no place"}};
  for (const auto& [keys, message] : mistakes) {
    const Outcome outcome = ConfigFile(shaped(keys)).run({"check"});
    EXPECT_EQ(outcome.status, 1) << keys;
    EXPECT_THAT(outcome.output, ContainsRegex(message));
  }
  start_with(shaped("set: {v: dya}"));
  EXPECT_TRUE(holds(1, "Unknown column 'dya'"));
  reload(shaped("set: {v: twice(day)}"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id, v"), ElementsAre("1|2"));
}

using Shaped = Site;

TEST_F(Shaped, ACorrectedExpressionAppliesToTheJournalAndTheDeadLetters) {
  tables("id INT, n INT", "id INT PRIMARY KEY, share INT");
  use_shipped_grants();
  enqueue("(1, 5), (2, 0)");
  start_with(shaped("set: {share: 10 DIV n}"));
  ASSERT_TRUE(drained());
  host.alter("diary_queue", "ADD bonus INT NOT NULL DEFAULT 1");
  reload(shaped("set: {share: 100 DIV (n + bonus)}"));
  EXPECT_EQ(command({"replay", "--since", "1h"}).status, 0);
  EXPECT_EQ(command({"dead", "retry", "--all"}).status, 0);
  EXPECT_THAT(delivered(), ElementsAre("1|16", "2|100"));
}

TEST_F(Shaped, AnInstantIsExactInTheHourThatComesTwice) {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  weekly.restart();
  unsetenv("TZ");
  tables("id INT, seconds BIGINT, at TIMESTAMP NULL, wall DATETIME",
         "id INT PRIMARY KEY, ts TIMESTAMP NULL, n BIGINT, local DATETIME, later TIMESTAMP NULL");
  enqueue(
      "(1, 1792888200, FROM_UNIXTIME(1792888200), '2026-07-01 11:00'), (2, 1792891800, "
      "FROM_UNIXTIME(1792891800), NULL), (3, 1, NULL, '2026-03-29 01:30')");
  start_with(
      shaped("set: {ts: FROM_UNIXTIME(seconds), n: UNIX_TIMESTAMP(at), local: "
             "FROM_UNIXTIME(seconds), later: wall + INTERVAL 1 HOUR}"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id, UNIX_TIMESTAMP(ts), n, local, later"),
              ElementsAre("1|1792888200|1792888200|2026-10-25 02:30:00|2026-07-01 10:00:00",
                          "2|1792891800|1792891800|2026-10-25 02:30:00|NULL"));
  EXPECT_THAT(reasons(), ElementsAre(HasSubstr("table weekly_diary: later: ")));
}

TEST_F(Shaped, InsertOnlyHoldsAgainstOnUpdate) {
  tables("id INT, title TEXT, at DATETIME",
         "id INT PRIMARY KEY, title TEXT, at DATETIME ON UPDATE NOW()");
  enqueue("(1, 'a', '2020-01-01'), (1, 'b', '2021-01-01')");
  start_with(shaped("insert_only: at"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|b|2020-01-01 00:00:00"));
}

TEST_F(Shaped, DroppedRowsDoNotDiluteAFlood) {
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title CHAR(1)");
  queue().provide_sequence(0, 5999);
  queue()("INSERT INTO diary_queue (id, title) SELECT seq, 'long' FROM seq_0_to_5999");
  start_with(shaped("where: id % 3 = 0", "unmatched: drop"));
  EXPECT_TRUE(holds(6000, "over 500 of the last 1000 rows", Fault::ShownByRows));
}

TEST_F(Shaped, KeysThatOnlyTheDestinationTakesForOneAreNotMerged) {
  tables("raw BLOB, title TEXT",
         "name VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, title TEXT");
  enqueue("('🍣', 'first'), ('🍺', 'other'), ('🍣', 'edit')");
  start_with(shaped("set: {name: CONVERT(raw USING utf8mb4)}"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("🍣|edit"));
  EXPECT_THAT(reasons(), ElementsAre(HasSubstr("clashes with a different row")));
}

TEST_F(Shaped, LargeValuesTakeBoundedMemoryAndOneThatFitsNoPacketIsADeadLetter) {
  tables("id INT, n INT", "id INT PRIMARY KEY, title LONGTEXT");
  const bool sanitized = !environment("WEEKLYD_TEST_PROGRAM").empty();  // It keeps what is freed.
  const int rows = sanitized ? 30 : 300;
  queue().provide_sequence(1, rows);
  queue()(
      "INSERT INTO diary_queue (id, n) SELECT seq, IF(seq = 7, 2000000000, 500000) FROM "
      "seq_1_to_{}",
      rows);
  // The pacer is not to keep the batches small, or rest between them.
  start_with(shaped(R"x(set: {title: "REPEAT('a', n)"})x", "target_commit_time: 10s"));
  ASSERT_TRUE(drained());
  EXPECT_EQ(destination().count("weekly_diary WHERE LENGTH(title) = 500000"), rows - 1);
  EXPECT_THAT(reasons(), ElementsAre(HasSubstr("max_allowed_packet")));
  if (!sanitized) {
    EXPECT_LT(daemon->process().peak_memory(), 100 << 20);
  }
}

TEST_F(Shaped, ASampleShowsEachRowsFateAndWritesNothing) {
  tables("id INT, kind TEXT, n TEXT", "id INT PRIMARY KEY, share INT");
  enqueue(
      "(1, 'a', '5'), (2, 'gone', 'x'), (3, 'a', 'x'), (4, 'a', '4'), (5, CONCAT('b', CHAR(27)), "
      "'1'), (6, 'a', '1')");
  const Outcome outcome =
      ConfigFile(
          shaped(
              "where: \"kind IN ('a', 'gone')\", delete_when: kind = 'gone', set: {share: 10 / n}"))
          .run({"check", "--sample", "5"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, AllOf(HasSubstr("row 1: id=1, kind='a', n='5', queue_id=1\n          "
                                              "write to weekly_diary: id=1, share=2\n"),
                                    HasSubstr("delete from weekly_diary: id=2\n"),
                                    HasSubstr("dead letter: table weekly_diary: share: "),
                                    HasSubstr("would be rounded"), HasSubstr("kind='b\\x1b'"),
                                    HasSubstr("matches no table"), Not(HasSubstr("row 6"))));
  EXPECT_EQ(depth(), 6);
  EXPECT_THAT(destination()("SHOW TABLES"), ElementsAre("weekly_diary"));
  EXPECT_THAT(delivered(), IsEmpty());
}

}  // namespace
}  // namespace weeklyd::test
