// What `check` says is true, and what it prints is safe to paste.

#include <random>
#include <sstream>

#include "core/system.h"
#include "core/text.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

using CheckTruth = Site;

TEST_F(CheckTruth, AServerWhoseInnoDbIsReadOnlyFails) {
  shipped_tables();
  weekly.restart_cleanly({"--innodb-read-only"});
  post(queue(), 1, 1);
  start();
  EXPECT_TRUE(holds(1, "is read-only"));
}

TEST_F(CheckTruth, AHoldThatHasJustBeenMendedDoesNot) {
  host.create_shipped();
  start();
  ASSERT_TRUE(holds(0, "doesn't exist"));
  destination().load(read_file(source_path("sql/weekly.sql")));
  EXPECT_EQ(command({"check"}).status, 0);
}

TEST_F(CheckTruth, AColumnThatATriggerFillsIsNoErrorAlsoWithTheShippedGrants) {
  tables("id INT NOT NULL", "id INT PRIMARY KEY, author INT NOT NULL");
  destination()(
      "CREATE TRIGGER fill BEFORE INSERT ON weekly_diary FOR EACH ROW SET NEW.author = 7");
  EXPECT_EQ(command({"check"}).status, 0);
  use_shipped_grants();
  EXPECT_EQ(command({"check"}).status, 0);
  EXPECT_THAT(command({"check"}).output, HasSubstr("will hold unless a trigger fills it"));
  EXPECT_THAT(delivered(), IsEmpty());
  enqueue("(1)");
  EXPECT_EQ(command({"replay"}).status, 0);
  EXPECT_THAT(delivered(), ElementsAre("1|7"));
  destination()("DROP TRIGGER fill");
  const Outcome outcome = command({"check"});
  EXPECT_THAT(outcome.output, HasSubstr("column author gets no value"));
  EXPECT_EQ(outcome.status, destination().is_mariadb() ? 1 : 0);
}

TEST_F(CheckTruth, AMisspeltNameDoesNotMakeTheQueuesCounterTheKey) {
  queue()("CREATE TABLE diary_queue (id SERIAL PRIMARY KEY, diary_id INT)");
  destination()("CREATE TABLE weekly_diary (id INT PRIMARY KEY, diary_id INT)");
  const Outcome outcome = command({"check"}, "columns: {dairy_id: id}");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("did you mean diary_id?"));
}

TEST_F(CheckTruth, AQueueColumnThatIsShownButMayNotBeReadFails) {
  tables("id INT NOT NULL, title TEXT", "id INT PRIMARY KEY, title TEXT");
  use_shipped_grants();
  queue()(
      "REVOKE SELECT ON diary_queue FROM weeklyd; GRANT SELECT (id), INSERT ON diary_queue TO "
      "weeklyd");
  EXPECT_EQ(command({"check"}).status, 1);
}

TEST_F(CheckTruth, NoFixCopiesATimestampOrPutsMembersUnderOtherRules) {
  tables("id INT NOT NULL, at TIMESTAMP(6) NULL, kind ENUM('a', 'ä', '寿') COLLATE utf8mb4_bin",
         "id INT PRIMARY KEY, at TIMESTAMP NULL, kind ENUM('a', 'ä') CHARSET latin1");
  const std::string output = command({"check"}).output;
  EXPECT_EQ(occurrences(output, "is narrower"), 2);
  EXPECT_THAT(output, Not(HasSubstr("MODIFY")));
}

TEST_F(CheckTruth, TheFixForOnePipelineDoesNotUndoThatForAnother) {
  tables("id INT NOT NULL, title VARCHAR(500) NOT NULL",
         "id INT PRIMARY KEY, title VARCHAR(20) NOT NULL");
  host.create("second", "id INT NOT NULL, title VARCHAR(20)");
  const ConfigFile config(
      yaml() + fmt::format("  second: {{from: {}, to: {{server: weekly, table: weekly_diary}}}}",
                           queue_yaml("queue", host, "second")));
  const std::string output = config.run({"check"}).output;
  EXPECT_EQ(occurrences(output, "MODIFY `title` varchar(500)"), 2) << output;
}

TEST_F(CheckTruth, NoFixDropsOrGuessesAKeyOrAltersAView) {
  queue()("CREATE TABLE diary_queue (uuid CHAR(36) PRIMARY KEY, title TEXT)");
  destination()("CREATE TABLE weekly_diary (member INT, title TEXT)");
  EXPECT_THAT(command({"check"}).output,
              ::testing::AllOf(HasSubstr("needs an auto-increment"), Not(HasSubstr("ALTER"))));
  queue()(
      "DROP TABLE diary_queue; CREATE TABLE under (n INT AUTO_INCREMENT PRIMARY KEY, member INT, "
      "title TEXT, enqueued_at TEXT);"
      "CREATE VIEW diary_queue AS SELECT * FROM under");
  const std::string report =
      ConfigFile(replaced(yaml(), "'diary_queue'", "diary_queue, type: innodb"))
          .run({"check"})
          .output;
  EXPECT_THAT(report, HasSubstr("ADD UNIQUE KEY (/* the columns that identify a row */)"));
  EXPECT_EQ(occurrences(report, "ALTER"), 1) << report;
}

class CheckTruthOfQ4m : public Site {
 protected:
  CheckTruthOfQ4m() : Site(Engine::Q4m) {}
};

TEST_F(CheckTruthOfQ4m, AHostWithInnoDbDisabledFails) {
  if (host.is_stand_in() || !host.has_own_server()) GTEST_SKIP() << "it needs real Q4M, restarted";
  shipped_tables();
  host.server().restart({"--disabled-storage-engines=InnoDB"});
  post(queue(), 1, 1);
  start();
  EXPECT_TRUE(holds(1, "cannot create the table for the journal"));
  EXPECT_THAT(command({"check"}).output, HasSubstr("InnoDB is disabled"));
}

struct Sample {
  const char* type;
  const char* values[3];
};

// The ends of each range, and values that a careless change of type or collation would merge.
constexpr Sample kSamples[] = {
    {"TINYINT", {"-128", "0", "127"}},
    {"SMALLINT UNSIGNED", {"0", "1", "65535"}},
    {"INT", {"-2147483648", "0", "2147483647"}},
    {"INT(5) ZEROFILL", {"0", "42", "4294967295"}},
    {"BIGINT", {"-9223372036854775808", "0", "9223372036854775807"}},
    {"BIGINT UNSIGNED", {"0", "1", "18446744073709551615"}},
    {"DECIMAL(5,2)", {"-999.99", "0.01", "999.99"}},
    {"DECIMAL(12,0) UNSIGNED", {"0", "1", "999999999999"}},
    {"DECIMAL(9,8)", {"-9.99999999", "0", "0.00000001"}},
    {"FLOAT", {"0.1", "16777215", "-3e38"}},
    {"DOUBLE", {"0.30000000000000004", "1e308", "0"}},
    {"BIT(9)", {"0", "1", "511"}},
    {"YEAR", {"0", "1901", "2155"}},
    {"DATE", {"'1000-01-01'", "'2027-01-01'", "'9999-12-31'"}},
    {"DATETIME", {"'1000-01-01'", "'2027-01-01 10:00'", "'9999-12-31 23:59:59'"}},
    {"DATETIME(6)", {"'2027-01-01 00:00:00.000001'", "'2027-01-01'", "'9999-12-31'"}},
    {"TIMESTAMP(3)", {"'1970-01-02'", "'2027-01-01 00:00:00.5'", "'2038-01-01'"}},
    {"TIME", {"'-838:59:59'", "0", "'838:59:59'"}},
    {"TIME(2)", {"'00:00:00.01'", "0", "'100:00:00'"}},
    {"CHAR(3) CHARSET latin1", {"'a'", "'ä'", "_latin1 0x81"}},
    {"VARCHAR(4) CHARSET latin1 COLLATE latin1_bin", {"'a'", "'A'", "'äää '"}},
    {"VARCHAR(9) CHARSET utf8", {"'漢字'", "'a'", "'b  '"}},
    {"VARCHAR(5) CHARSET cp932", {"_cp932 0xed40", "_cp932 0xfa5c", "'表'"}},
    {"VARCHAR(3) COLLATE utf8mb4_bin", {"'🍣'", "'🍺'", "'a'"}},
    {"VARCHAR(40) COLLATE utf8mb4_unicode_520_ci", {"'🍣'", "'🍺'", "REPEAT('🎍', 40)"}},
    {"TINYTEXT CHARSET latin1", {"REPEAT('ä', 255)", "''", "'a'"}},
    {"TEXT CHARSET utf8", {"REPEAT('漢', 21845)", "''", "'a'"}},
    {"MEDIUMTEXT", {"REPEAT('🎍', 20000)", "''", "'a'"}},
    {"BINARY(3)", {"0x00", "0xff", "'abc'"}},
    {"VARBINARY(6)", {"0xff00", "''", "' '"}},
    {"BLOB", {"REPEAT(0xff, 65535)", "''", "0x00"}},
    {"ENUM('a','b','it''s')", {"1", "2", "3"}},
    {"ENUM('c','b','2')", {"1", "2", "3"}},
    {"ENUM('🍣','x','y')", {"1", "2", "3"}},
    {"SET('a','b')", {"0", "2", "3"}},
    {"SET('c','a')", {"1", "2", "3"}},
};

/// Numbers and times may gain zeros after the point, and are the same for that.
Lines without_padding(Lines values, std::string_view type) {
  if (type.starts_with("DEC") || type.contains("TIME")) {
    for (std::string& value : values) {
      if (!value.contains('.')) continue;
      value.erase(value.find_last_not_of('0') + 1);
      if (value.ends_with('.')) value.pop_back();
    }
  }
  return values;
}

using CheckFixes = Site;

/// WEEKLYD_TEST_SEED draws other pairs.
TEST_F(CheckFixes, ForRandomPairsOfTypesChangeNoValueAndMergeNoKey) {
  std::mt19937 random(parse_number<unsigned>(environment("WEEKLYD_TEST_SEED")).value_or(1));
  std::size_t fixes = 0;
  for (int round = 0; round < 12; ++round) {
    std::vector<const Sample*> filled;
    std::string from = "id INT NOT NULL";
    std::string to = "id INT PRIMARY KEY";
    Lines rows = {"(0", "(1", "(2"};
    for (std::size_t i = 0; i < 40; ++i) {
      // Mostly a near neighbour, since those are the pairs for which there are fixes.
      const std::size_t index = random() % std::size(kSamples);
      const Sample& ours = *filled.emplace_back(&kSamples[index]);
      const Sample& theirs =
          kSamples[(index +
                    (random() % 4 == 0 ? random() : std::size(kSamples) - 4 + random() % 9)) %
                   std::size(kSamples)];
      const std::string_view type = ours.type;
      const bool unique = random() % 3 == 0 && !type.ends_with("BLOB") && !type.contains("TEXT");
      from += fmt::format(", c{} {} NULL", i, theirs.type);
      to += fmt::format(", c{} {} {}{}", i, type,
                        type.starts_with("TIMEST") || random() % 2 == 0 ? "NULL" : "NOT NULL",
                        unique ? " UNIQUE" : "");
      for (std::size_t row = 0; row < 3; ++row) rows[row] += fmt::format(", {}", ours.values[row]);
    }
    queue()("DROP TABLE IF EXISTS diary_queue");
    destination()("DROP TABLE IF EXISTS weekly_diary");
    tables(from, to);
    destination()("SET sql_mode = ''; INSERT INTO weekly_diary VALUES {})", join(rows, "), "));
    const auto values = [&] {
      std::vector<Lines> columns;
      for (const Sample* sample : filled)
        columns.push_back(without_padding(
            destination()("SELECT c{} FROM weekly_diary ORDER BY id", columns.size()),
            sample->type));
      return columns;
    };
    const auto before = values();
    const Lines keys = destination()(
        "SELECT INDEX_NAME, COLUMN_NAME, SUB_PART FROM information_schema.STATISTICS WHERE "
        "TABLE_NAME = 'weekly_diary' ORDER BY 1");

    // A pair that cannot be copied at all hides the advice on the others, until it is left out.
    std::string ignored = "id_";
    std::string report = command({"check"}).output;
    for (std::size_t at = 0; (at = report.find("column c", at)) != std::string::npos;
         at = report.find('\n', at))
      ignored += ", " + report.substr(at + 7, report.find(' ', at + 7) - at - 7);
    if (report.contains("cannot go unchanged"))
      report += command({"check"}, "ignore: [" + ignored + "]").output;
    std::istringstream lines(report);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("          ALTER")) continue;
      ASSERT_NO_THROW(destination().rows(line)) << line;
      ++fixes;
    }
    const auto after = values();
    for (std::size_t i = 0; i < filled.size(); ++i)
      EXPECT_TRUE(after[i] == before[i]) << "c" << i << " in\n" << report;
    EXPECT_EQ(
        destination()("SELECT INDEX_NAME, COLUMN_NAME, SUB_PART FROM information_schema.STATISTICS "
                      "WHERE TABLE_NAME = 'weekly_diary' ORDER BY 1"),
        keys);
  }
  EXPECT_GT(fixes, 150);
}

TEST_F(CheckFixes, OnlyWidenAndBuildOnThoseForAnotherQueue) {
  tables("id INT NOT NULL, t VARCHAR(90) CHARSET utf8, e ENUM('b','c'), n INT UNSIGNED, at INT",
         "id INT PRIMARY KEY, t VARCHAR(9), e ENUM('a','b'), n INT, at INT");
  host.create("second", "id INT NOT NULL, t VARCHAR(20)");
  const ConfigFile config(replaced(yaml(), "}]", "}, {server: queue, table: second}]"));
  const std::string report = config.run({"check"}).output;
  for (const char* fix :
       {"`t` varchar(90) CHARACTER SET utf8mb4", "`e` enum('a','b','c')", "`n` bigint NULL"})
    EXPECT_THAT(report, HasSubstr(fix));
  EXPECT_THAT(report, Not(HasSubstr("`t` varchar(20)")));
}

}  // namespace
}  // namespace weeklyd::test
