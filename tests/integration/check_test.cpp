// `weeklyd check`, and the command line.

#include <sstream>

#include "support/site.h"

namespace weeklyd::test {
namespace {

class Check : public Site {
 protected:
  using Site::Site;

  /// Runs the statements that `check` printed, as an operator would.
  void apply_fixes(const std::string& report) {
    std::istringstream lines(report);
    std::string server;
    std::string script;
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("          ")) {
        script += line + '\n';
        continue;
      }
      if (!script.empty()) (server == "queue" ? queue() : destination()).rows(script + "DO 0");
      script.clear();
      if (line.starts_with("        Fix"))
        server = line.substr(23, line.find_first_of(",:", 23) - 23);
    }
  }

  /// `check` must exit with `status` and say `text`; its fixes must then leave nothing to say.
  void expect_fixable(int status, const Lines& texts, const std::string& more = "") {
    const Outcome before = command({"check"}, more);
    EXPECT_EQ(before.status, status) << before.output;
    for (const std::string& text : texts) EXPECT_THAT(before.output, HasSubstr(text));
    Outcome after = before;
    for (int round = 0; round < 3 && occurrences(after.output, "Fix,") > 0; ++round) {
      apply_fixes(after.output);
      after = command({"check"}, more);
    }
    EXPECT_THAT(after.output, HasSubstr("All is well"));
  }
};

class CheckQ4m : public Check {
 protected:
  CheckQ4m() : Check(Engine::Q4m) {}
};

TEST_F(CheckQ4m, PassesTheShippedTablesAndTouchesNoRow) {
  shipped_tables();
  post(queue(), 1, 3);
  const Outcome outcome = command({"check"});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("queue queue/diary_queue: Q4M"));
  EXPECT_THAT(outcome.output, HasSubstr("6 columns, key (diary_id), newest by version"));
  EXPECT_EQ(depth(), 3);
  EXPECT_THAT(delivered(), IsEmpty());
  EXPECT_THAT(queue()("SHOW TABLES LIKE 'weeklyd%'"), IsEmpty());
}

TEST_F(Check, TheShippedGrantsAreEnough) {
  shipped_tables();
  use_shipped_grants();
  EXPECT_THAT(command({"check"}).output, HasSubstr("All is well"));

  destination()("ALTER TABLE weekly_diary CONVERT TO CHARACTER SET utf8");
  post(queue(), 1, 16);
  start();
  ASSERT_TRUE(drained());
  EXPECT_EQ(destination().count("weekly_diary"), 15);
  EXPECT_EQ(host.dead_letters(), 1);
  destination()("ALTER TABLE weekly_diary CONVERT TO CHARACTER SET utf8mb4");
  for (const Lines& words : {Lines{"pause"}, {"dead", "retry", "--all"}, {"replay"}, {"resume"}}) {
    const Outcome outcome = command(words);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
  }
  EXPECT_TRUE(has_all(16));
}

TEST_F(Check, FixesMissingTables) {
  expect_fixable(1, {"diary_queue' doesn't exist", "CREATE TABLE"});
}

TEST_F(Check, FixesAMissingDestinationOfTheUsersOwn) {
  host.create("diary_queue", "id INT NOT NULL, title TEXT, trace INT");
  expect_fixable(1, {"`post_id` int"}, "columns: {id: post_id}, ignore: trace");
}

TEST_F(Check, FixesAMissingQueueOfTheUsersOwn) {
  destination()(
      "CREATE TABLE weekly_diary (post_id INT AUTO_INCREMENT PRIMARY KEY, mood VARCHAR(9) NOT NULL "
      "DEFAULT 'it''s', twice INT AS (LENGTH(mood)) VIRTUAL)");
  expect_fixable(1, {"`id` int", "`mood` varchar(9)", "`gone` TINYINT"},
                 "columns: {id: post_id}, delete_when: gone");
}

TEST_F(Check, AQueueGetsNoSurrogateKeyOrComputedDefault) {
  destination()(
      "CREATE TABLE weekly_diary (n INT AUTO_INCREMENT PRIMARY KEY, queue_id INT NOT NULL UNIQUE, "
      "tag CHAR(36) /*M! DEFAULT (UUID()) */)");
  expect_fixable(1, {"queue_id_ BIGINT"});
  queue()("INSERT INTO diary_queue (queue_id) VALUES (7)");
  EXPECT_THAT(queue()("SELECT queue_id, tag FROM diary_queue"), ElementsAre("7|NULL"));
}

TEST_F(Check, DoesNotGuessADestinationsKey) {
  host.create("diary_queue", "comment_id INT NOT NULL, user_id INT NOT NULL");
  const std::string report = command({"check"}).output;
  EXPECT_THROW(apply_fixes(report), SqlError);
  apply_fixes(replaced(report, "/* the columns that identify a row */", "comment_id, user_id"));
  EXPECT_THAT(command({"check"}).output, HasSubstr("key (comment_id, user_id)"));
}

TEST_F(Check, FixesEachMissingGrant) {
  shipped_tables();
  queue()("REVOKE DELETE, CREATE ON diary.* FROM weeklyd");
  destination()("REVOKE UPDATE, DELETE ON diary.* FROM weeklyd");
  expect_fixable(1,
                 {"lacks DELETE on diary_queue", "lacks UPDATE, DELETE on weekly_diary",
                  "weeklyd_dead_letters is missing"},
                 "delete_when: deleted");
}

TEST_F(Check, FixesAUserWithNoGrantAtAll) {
  shipped_tables();
  for (Sql* server : {&queue(), &destination()}) server->rows("REVOKE ALL ON diary.* FROM weeklyd");
  expect_fixable(1, {"Access denied"});
}

TEST_F(Check, FixesKeysAndColumns) {
  tables("id INT NOT NULL, mood TEXT", "id INT NOT NULL, author INT NOT NULL");
  expect_fixable(1, {"no unique key", "column mood of queue/diary_queue has no place"});
}

TEST_F(Check, WarnsOfNarrowColumnsAndLaxCommits) {
  tables(
      "id BIGINT NOT NULL, title VARCHAR(99), at DATETIME(3), n INT",
      "id INT PRIMARY KEY, title VARCHAR(99) CHARSET utf8 DEFAULT 'x', at DATETIME, n INT NOT NULL",
      "ENGINE = MyISAM");
  destination()("SET GLOBAL innodb_flush_log_at_trx_commit = 2");
  expect_fixable(
      0,
      {"column id (int", "column title (", "column at (datetime) is narrower",
       "is NOT NULL, unlike", "innodb_flush_log_at_trx_commit is 2", "has engine MyISAM"},
      "journal: off");
}

TEST_F(Check, AFixKeepsTheRestOfAColumnsDefinition) {
  tables("id VARCHAR(20) COLLATE utf8mb4_bin NOT NULL",
         "id VARCHAR(5) COLLATE utf8mb4_bin PRIMARY KEY COMMENT 'mine'");
  expect_fixable(0, {"is narrower"});
  EXPECT_THAT(destination().value("SHOW FULL COLUMNS FROM weekly_diary"),
              ::testing::AllOf(HasSubstr("varchar(20)|utf8mb4_bin|NO"), HasSubstr("|mine")));
}

TEST_F(Check, AMisspeltColumnIsTheOnlyFinding) {
  tables("id INT, title TEXT", "diary_id INT PRIMARY KEY, title TEXT");
  const std::string report = command({"check"}, "columns: {idd: diary_id}").output;
  EXPECT_THAT(report, HasSubstr("did you mean id?"));
  EXPECT_THAT(report, HasSubstr("1 error, 0 warnings"));
}

TEST_F(Check, NamesAServerThatIsDownAndAWrongPasswordButNoPassword) {
  shipped_tables();
  weekly.kill();
  queue()("ALTER USER weeklyd IDENTIFIED BY 'other'");
  const Outcome outcome = command({"check"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("Can't connect"));
  EXPECT_THAT(outcome.output, HasSubstr("Access denied"));
  EXPECT_THAT(outcome.output, Not(HasSubstr(Server::kPassword)));
  EXPECT_EQ(command({"check", "--offline"}).status, 0);
}

TEST(CommandLine, HelpAndVersionWorkEverywhereWithNoFile) {
  for (const Lines& command : {Lines{}, {"run"}, {"check"}}) {
    for (const auto& [option, answer] :
         {std::pair("--help", "Usage: weeklyd"), std::pair("--version", "weeklyd 0.")}) {
      Lines words = command;
      words.emplace_back(option);
      const Outcome outcome = weeklyd(words);
      EXPECT_EQ(outcome.status, 0);
      EXPECT_THAT(outcome.output, HasSubstr(answer));
    }
  }
}

TEST(CommandLine, HelpIsAlsoACommandAndFitsATerminal) {
  for (const Lines& words : {Lines{"help"}, {"help", "replay"}, {"help", "dead", "retry"}}) {
    std::istringstream help(weeklyd(words).output);
    EXPECT_THAT(help.str(),
                HasSubstr("Usage: weeklyd " + (words.size() > 1 ? words[1] : "COMMAND")));
    for (std::string line; std::getline(help, line);) EXPECT_LE(line.size(), 80) << line;
  }
}

TEST(CommandLine, MistakesExitTwoAndSayWhatWasMeant) {
  const std::vector<std::pair<Lines, std::string>> mistakes = {
      {{}, "name a command"},
      {{"chek"}, "did you mean 'check'"},
      {{"check", "--ofline"}, "did you mean '--offline'"},
      {{"run", "extra"}, "does not take 'extra'"},
      {{"run", "-c"}, "--config"},
      {{"-c", "a", "run", "-c", "b"}, "given twice"},
      {{"-c", "/no/such.yaml", "run"}, "cannot read /no/such.yaml: No such file"},
      {{"check", "-c", "/"}, "Is a directory"},
      {{"\x1b[2J"}, "\\x1b[2J"},
  };
  for (const auto& [words, text] : mistakes) {
    const Outcome outcome = weeklyd(words);
    EXPECT_EQ(outcome.status, 2) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr(text));
  }
}

}  // namespace
}  // namespace weeklyd::test
