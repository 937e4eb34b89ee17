// One bad row costs a dead letter and delays nobody; an outage is not bad data.

#include "support/site.h"

namespace weeklyd::test {
namespace {

using BadRows = EachEngine;
FOR_EACH_ENGINE(BadRows);

TEST_P(BadRows, AnOverlongTitleBetweenTwoGoodRows) {
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title VARCHAR(4)");
  enqueue("(1, 'a'), (2, 'あけましておめでとう'), (3, 'c')");
  start();
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|a", "3|c"));
  EXPECT_THAT(queue()("SELECT pipeline, queue_table, error_code, error_message, payload FROM "
                      "weeklyd_dead_letters"),
              ElementsAre(::testing::AllOf(
                  HasSubstr("diary|diary_queue|1406|Data too long for column 'title'"),
                  HasSubstr("1:2,30:あけましておめでとう,"))));
  EXPECT_TRUE(daemon->logs("in column title"));
  EXPECT_TRUE(eventually([&] { return daemon->metric("weeklyd_dead_letters") == 1; }));
  EXPECT_EQ(daemon->metric("weeklyd_rows_total", "dead"), 1);
}

TEST_P(BadRows, JapaneseTitlesForALatin1TableAreHeldUntilItIsConverted) {
  shipped_tables();
  destination()("ALTER TABLE weekly_diary CONVERT TO CHARACTER SET latin1");
  post(queue(), 1, 3000);
  EXPECT_THAT(command({"check"}).output,
              HasSubstr("column title (varchar(255) CHARACTER SET latin1) is narrower"));
  start();
  ASSERT_TRUE(holds(3000, "over 500 of the last 1000 rows were refused", Fault::ShownByRows));
  destination()("ALTER TABLE weekly_diary CONVERT TO CHARACTER SET utf8mb4");
  EXPECT_TRUE(has_all(3000));
}

using Refusals = Site;

TEST_F(Refusals, ManyScatteredBadRowsAreEachFound) {
  shipped_tables();
  destination()("ALTER TABLE weekly_diary CONVERT TO CHARACTER SET utf8");
  post(queue(), 1, 16'000);
  start();
  ASSERT_TRUE(drained());
  std::vector<Diary> good = diaries(1, 16'000);
  std::erase_if(good, [](const Diary& diary) { return diary.title().ends_with("🎍"); });
  EXPECT_TRUE(diaries_in(destination()) == lines_of(good));
  EXPECT_EQ(host.dead_letters(), 1000);
}

TEST_F(Refusals, AnEmojiForUtf8mb3InMyIsamOnALaxServerIsNeverAQuestionMark) {
  destination()("SET GLOBAL sql_mode = ''");
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title VARCHAR(9) CHARSET utf8",
         "ENGINE = MyISAM");
  enqueue("(1, '松'), (2, '🎍'), (3, 'far too long for it'), (4, '梅')");
  start("journal: off");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|松", "4|梅"));
  EXPECT_EQ(host.dead_letters(), 2);
}

TEST_F(Refusals, AConnectionLostWhileIsolatingMakesNoGoodRowADeadLetter) {
  // In this character set, only the server knows what is too long.
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title VARCHAR(4) CHARSET utf16");
  Proxy& proxy = intercept_destination();
  start();
  for (int step = 0; step < 3; ++step) {
    proxy.at("INSERT INTO `weekly_diary`", Proxy::Fault::Cut, step + 1);
    enqueue(fmt::format("({0}1, 'a'), ({0}2, 'b'), ({0}3, 'too long'), ({0}4, 'd')", step));
    ASSERT_TRUE(drained());
    ASSERT_TRUE(proxy.fired());
  }
  EXPECT_THAT(delivered("id"), ElementsAre("1", "2", "4", "11", "12", "14", "21", "22", "24"));
  EXPECT_EQ(host.dead_letters(), 3);
}

TEST_F(Refusals, ABatchDeliveredTwiceMakesOneDeadLetter) {
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title VARCHAR(4)");
  Proxy& proxy = intercept_queue();
  proxy.at("DELETE `diary_queue`", Proxy::Fault::Cut);
  enqueue("(1, 'a'), (2, 'too long')");
  start();
  ASSERT_TRUE(drained());
  EXPECT_TRUE(proxy.fired());
  EXPECT_EQ(host.dead_letters(), 1);
}

TEST_F(Refusals, BatchesFitThePacketLimitAndARowThatCannotIsKeptInParts) {
  tables("id INT, body LONGBLOB", "id INT PRIMARY KEY, body LONGBLOB");
  for (int id = 1; id <= 10; ++id)
    enqueue(fmt::format("({}, REPEAT(CHAR(0), {}))", id, id == 5 ? 3'000'000 : 200'000));
  destination()("SET GLOBAL max_allowed_packet = 262144");
  queue()("SET GLOBAL max_allowed_packet = 1048576");
  start();
  ASSERT_TRUE(drained());
  EXPECT_EQ(destination().count("weekly_diary WHERE body = REPEAT(CHAR(0), 200000)"), 9);
  ASSERT_THAT(queue()("SELECT error_code FROM weeklyd_dead_letters"), ElementsAre("1153"));
  std::string payload = queue().value("SELECT payload FROM weeklyd_dead_letters");
  for (const std::string& part :
       queue()("SELECT payload FROM weeklyd_dead_letter_parts ORDER BY part"))
    payload += part;
  EXPECT_NE(payload.find("3000000:" + std::string(3'000'000, '\0') + ','), std::string::npos);
}

TEST_F(Refusals, AMissingPartitionHoldsUntilALaterRowOfAnotherKeyCommits) {
  tables("id INT, year INT", "id INT, year INT, PRIMARY KEY (id, year)",
         "PARTITION BY RANGE (year) (PARTITION old VALUES LESS THAN (2027))");
  enqueue("(1, 2026), (2, 2027), (3, 2027)");
  start();
  ASSERT_TRUE(holds(2, "error 1526", Fault::ShownByRows));
  destination()("ALTER TABLE weekly_diary ADD PARTITION (PARTITION new VALUES LESS THAN (2028))");
  ASSERT_TRUE(drained());

  enqueue("(4, 2099)");
  ASSERT_TRUE(eventually([&] { return occurrences(daemon->log(), "error 1526") == 2; }));
  EXPECT_EQ(depth(), 1);
  enqueue("(5, 2027)");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered("id"), ElementsAre("1", "2", "3", "5"));
  EXPECT_THAT(queue()("SELECT error_code FROM weeklyd_dead_letters"), ElementsAre("1526"));
}

TEST_F(Refusals, ALimitOnTheSizeOfATransactionMakesNoRowBad) {
  weekly.restart(
      {"--log-bin=log", "--server-id=1", "--binlog-format=ROW", "--max-binlog-cache-size=1M"});
  tables("id INT, body BLOB", "id INT PRIMARY KEY, body BLOB");
  for (int id = 1; id <= 60; ++id)
    enqueue(fmt::format("({}, REPEAT('x', {}))", id, id % 2 == 0 ? 50'000 : 10));
  start();
  ASSERT_TRUE(drained());
  EXPECT_EQ(destination().count("weekly_diary"), 60);
}

TEST_F(Refusals, WhatATriggerOrAServerSaysOfATitleStaysOutOfTheLog) {
  tables("id INT, title VARCHAR(40)", "id INT PRIMARY KEY, title VARCHAR(40)");
  destination()(
      "CREATE TRIGGER censor BEFORE INSERT ON weekly_diary FOR EACH ROW"
      " IF NEW.id = 1 THEN SET @why = NEW.title; SIGNAL SQLSTATE '23000' SET MESSAGE_TEXT = @why;"
      " ELSEIF NEW.id = 2 THEN SET @n = CAST(NEW.title AS SIGNED); INSERT INTO seen VALUES "
      "(NEW.title); END IF;"
      "CREATE TABLE seen (n INT)");
  start();
  for (const int id : {1, 2}) {
    enqueue(fmt::format("({}, 'private''s words'), (9, 'fine')", id));
    ASSERT_TRUE(drained());
  }
  EXPECT_EQ(queue().count("weeklyd_dead_letters WHERE error_message LIKE '%private%'"), 2);
  EXPECT_THAT(daemon->log(), Not(HasSubstr("private")));
  EXPECT_THAT(daemon->log(), Not(HasSubstr("words")));
}

TEST_F(Refusals, WithNoPlaceForADeadLetterTheRowIsHeld) {
  tables("id INT, title TEXT", "id INT PRIMARY KEY, title VARCHAR(4)");
  queue().load(read_file(source_path("sql/journal.sql")));
  queue()("REVOKE CREATE ON diary.* FROM weeklyd");
  start();
  enqueue("(1, 'a')");
  ASSERT_TRUE(drained());
  enqueue("(2, 'too long')");
  ASSERT_TRUE(holds(1, "cannot create the table for dead letters"));
  queue().load(read_file(source_path("sql/dead_letters.sql")));
  ASSERT_TRUE(drained());
  EXPECT_EQ(host.dead_letters(), 1);
}

}  // namespace
}  // namespace weeklyd::test
