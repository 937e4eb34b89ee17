// `order_by`, and a first copy by `reconcile`.

#include "support/site.h"

namespace weeklyd::test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;

class Outbox : public Site {
 protected:
  void create(const std::string& outbox, const std::string& columns) {
    queue()("CREATE TABLE diary_queue ({})", outbox);
    destination()("CREATE TABLE weekly_diary ({})", columns);
  }
  [[nodiscard]] std::string ordered(const std::string& more = "") const {
    return replaced(yaml(more), "{server: queue,", "{server: queue, order_by: created_at,");
  }
};

TEST_F(Outbox, ARowThatCommitsLateIsDeliveredAndItsProducerDelaysNobody) {
  create(
      "uuid BINARY(16) PRIMARY KEY, created_at DATETIME(6), id INT, version INT, KEY (created_at)",
      "id INT PRIMARY KEY, version INT");
  Sql slow(host.login());
  slow(
      "BEGIN; INSERT INTO diary_queue VALUES (UNHEX(LEFT(SHA2(0, 256), 32)), '2027-01-01 "
      "00:00:05', 0, 1)");
  queue().provide_sequence(1, 25000);
  queue()(
      "INSERT INTO diary_queue SELECT UNHEX(LEFT(SHA2(seq, 256), 32)), IF(seq % 100, '2027-01-01' "
      "+ INTERVAL seq "
      "DIV 999 SECOND, NULL), seq, 1 FROM seq_1_to_25000");
  const ConfigFile config(ordered());
  EXPECT_THAT(config.run({"status", "--json"}).output, HasSubstr("\"depth\":25000,"));
  start_with(ordered());
  ASSERT_TRUE(comes_to_have(25'000) && drained());
  slow("COMMIT");
  EXPECT_TRUE(comes_to_have(25'001) && drained());
  EXPECT_EQ(daemon->metric("weeklyd_errors_total"), 0);
}

TEST_F(Outbox, ARowThatChangesAfterItIsReadIsDeliveredAgain) {
  create("uuid CHAR(3) PRIMARY KEY, created_at DATETIME, id INT, version INT, KEY (created_at)",
         "id INT PRIMARY KEY, version INT");
  queue().provide_sequence(1, 20);
  queue()(
      "INSERT INTO diary_queue SELECT CONCAT(CHAR(65 + seq % 2 * 32), seq), NOW(), seq, 1 FROM "
      "seq_1_to_20");
  Proxy& proxy = intercept_destination();
  proxy.at("(2,1)", Proxy::Fault::Stall);
  start_with(ordered());
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  queue()("UPDATE diary_queue SET version = 2 WHERE id IN (3, 10)");
  proxy.release();
  ASSERT_TRUE(drained());
  EXPECT_EQ(destination().count("weekly_diary"), 20);
  EXPECT_THAT(destination()("SELECT id FROM weekly_diary WHERE version = 2"),
              ElementsAre("3", "10"));
}

TEST_F(Outbox, TiesHoldUntilTheFixOfCheckAddsACounterInTheRightOrder) {
  create(
      "uuid CHAR(36) PRIMARY KEY, created_at TIMESTAMP NOT NULL DEFAULT NOW() ON UPDATE NOW(), id "
      "INT, title TEXT",
      "id INT PRIMARY KEY, title TEXT");
  queue()(
      "INSERT INTO diary_queue VALUES ('b', '2027-01-01', 1, 'first'), ('a', '2027-01-02', 1, "
      "'edit')");
  start_with(yaml());
  EXPECT_TRUE(holds(2, "in 'order_by'"));
  reload(ordered());
  EXPECT_TRUE(holds(2, "an edit could come before its creation"));
  const std::string advice = command({"check"}).output;
  EXPECT_THAT(advice, HasSubstr("ALTER TABLE `diary_queue` ADD INDEX (`created_at`);"));
  const std::size_t fix = advice.find("LOCK TABLES");
  ASSERT_NE(fix, std::string::npos);
  EXPECT_THAT(advice.substr(fix - 80, 80), HasSubstr("on server queue"));
  queue().rows(advice.substr(fix, advice.find("UNLOCK TABLES") + 13 - fix));
  queue()(
      "INSERT INTO diary_queue (uuid, created_at, id, title) VALUES ('d', '2027-01-03', 2, "
      "'first'), ('c', '2027-01-03', 2, 'edit')");
  ASSERT_TRUE(drained());
  EXPECT_THAT(delivered(), ElementsAre("1|edit", "2|edit"));
  EXPECT_THAT(command({"check"}).output, HasSubstr("All is well"));
}

TEST_F(Outbox, AVersionDoesNotMakeTiesSafeForDeletionsOrIfItIsTheOrderColumn) {
  create(
      "uuid CHAR(36) PRIMARY KEY, created_at INT NOT NULL, id INT, version INT, gone INT, KEY "
      "(created_at)",
      "id INT PRIMARY KEY, version INT, created_at INT, gone INT");
  const auto status = [&](const std::string& more) {
    return ConfigFile(ordered(more)).run({"check"}).status;
  };
  EXPECT_THAT((std::array{status(""), status("delete_when: gone"), status("version: created_at")}),
              ElementsAre(0, 1, 1));
  const std::string computed = replaced(ordered("ignore: version"), "weekly_diary}",
                                        "weekly_diary, set: {version: created_at + 0}}");
  EXPECT_THAT(ConfigFile(computed).run({"check"}).output,
              HasSubstr("may have the same created_at"));
  queue()("ALTER TABLE diary_queue ADD UNIQUE KEY (created_at)");
  EXPECT_EQ(status("delete_when: gone, version: off"), 0);
}

TEST_F(Outbox, AKeyOfSeveralColumnsThatIsAlsoTheDestinationsNeedsNoVersion) {
  queue()("SET GLOBAL time_zone = '+09:00'");
  create(
      "created_at DATETIME NOT NULL, name VARCHAR(9) CHARSET cp932, title TEXT, PRIMARY KEY "
      "(created_at, name)",
      "created_at TIMESTAMP NOT NULL DEFAULT '2000-01-01', name VARCHAR(9) CHARSET cp932, title "
      "TEXT, PRIMARY KEY (created_at, name)");
  queue().provide_sequence(1, 5000);
  queue()(
      "INSERT INTO diary_queue SELECT '2027-01-01 09:00', CONCAT('表''', seq), 't' FROM "
      "seq_1_to_5000");
  start_with(ordered());
  ASSERT_TRUE(drained());
  EXPECT_EQ(destination().count(
                "weekly_diary WHERE created_at = '2027-01-01 00:00' AND name LIKE '表''%'"),
            5000);
}

class FirstCopy : public Site {
 protected:
  FirstCopy() {
    tables("payload TEXT",
           "site ENUM('z', 'a'), id INT, title TEXT, version INT, PRIMARY KEY (site, id)");
    queue().provide_sequence(1, 1000);
    queue()(
        "CREATE TABLE entry (site ENUM('z', 'a'), id INT, subject TEXT, version INT, draft INT, "
        "PRIMARY KEY (site, id));"
        "INSERT INTO entry SELECT 1 + seq % 2, seq DIV 2, CONCAT('s', seq), 1, seq % 10 = 0 FROM "
        "seq_1_to_1000");
  }

  void SetUp() override {
    if (weekly.is_mysql_5()) GTEST_SKIP() << kNoJsonValue;
  }

  [[nodiscard]] std::string copying(const std::string& own, const std::string& more = "") const {
    std::string set;
    for (const char* name : {"site", "id", "title", "version"})
      set += fmt::format("{0}: \"JSON_VALUE(payload, '$.{0}')\", ", name);
    return shaped("set: {" + set + '}',
                  "reconcile: {server: queue, table: entry" + own + '}' + more);
  }

  const std::string own_keys = ", set: {title: UPPER(subject)}, where: NOT draft";
};

TEST_F(FirstCopy, TakesAWholeTableWithItsOwnSetAndWhereBesideTheDrain) {
  EXPECT_THAT(ConfigFile(copying("")).run({"check"}).output,
              AllOf(HasSubstr("Unknown column 'payload'"), HasSubstr("of its own")));
  start_with(copying(own_keys));
  enqueue(R"(('{"site":"a","id":0,"title":"newer","version":2}'))");
  ASSERT_TRUE(drained());
  const Outcome outcome = command({"reconcile"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.output, ContainsRegex("\nqueue +1,000 +100 +899 +0 +899 +ok"));
  EXPECT_THAT(destination()("SELECT title FROM weekly_diary WHERE id < 2 ORDER BY 1"),
              ElementsAre("newer", "S2", "S3"));
  EXPECT_EQ(command({"reconcile", "--dry-run"}).status, 0);
  EXPECT_EQ(command({"reconcile", "--since", "1d"}).status, 2);
}

TEST_F(FirstCopy, ItsOwnDeleteWhenMustWorkAndDoesNotLiftThePause) {
  EXPECT_THAT(ConfigFile(copying(own_keys + ", delete_when: drafd")).run({"reconcile"}).output,
              HasSubstr("names column drafd"));
  EXPECT_THAT(ConfigFile(copying(own_keys + ", delete_when: off", ", delete_when: payload = ''"))
                  .run({"reconcile"})
                  .output,
              HasSubstr("run 'weeklyd pause diary' first"));
  EXPECT_THAT(delivered(), IsEmpty());
}

TEST_F(FirstCopy, AKeyThatItsColumnCannotHoldCostsOnlyItsRow) {
  queue()("UPDATE entry SET subject = '🎉' WHERE id = 7 AND site = 'a'");
  destination()(
      "ALTER TABLE weekly_diary MODIFY title VARCHAR(9) CHARSET utf8, DROP PRIMARY KEY, ADD "
      "PRIMARY KEY (title)");
  const Outcome outcome = ConfigFile(copying(own_keys)).run({"reconcile"});
  EXPECT_THAT(outcome.output, HasSubstr("some rows were refused, first title 🎉"));
  EXPECT_EQ(delivered().size(), 899);
}

TEST_F(FirstCopy, WithNoVersionRunsOnlyWhilePausedAndKeepsTheDrainOutUntilItEnds) {
  start_with(copying(own_keys, ", version: off"));
  const Outcome refused = command({"reconcile"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.output, HasSubstr("run 'weeklyd pause diary' first"));
  EXPECT_THAT(delivered(), IsEmpty());

  ASSERT_EQ(command({"pause"}).status, 0);
  destination()("INSERT INTO weekly_diary VALUES ('a', 0, 'differs', 1), ('a', 1, 'S3', 1)");
  Proxy& proxy = intercept_destination();
  proxy.at("INSERT INTO `weekly_diary`", Proxy::Fault::Stall);
  const ConfigFile config(copying(own_keys, ", version: off"));
  Process copy({program(), "reconcile", "-c", config.path()}, config.folder() / "copy");
  ASSERT_TRUE(eventually([&] { return proxy.fired(); }));
  enqueue(R"(('{"site":"a","id":499,"title":"later","version":1}'))");
  ASSERT_EQ(command({"resume"}).status, 0);
  ASSERT_TRUE(daemon->reaches("standby"));
  proxy.release();
  EXPECT_EQ(copy.wait(), 0);
  EXPECT_THAT(copy.output(), ContainsRegex("\nqueue +1,000 +100 +898 +1 +899 +ok"));
  ASSERT_TRUE(drained());
  EXPECT_THAT(destination()(
                  "SELECT title FROM weekly_diary WHERE site = 'a' AND id IN (0, 499) ORDER BY id"),
              ElementsAre("S1", "later"));
}

}  // namespace
}  // namespace weeklyd::test
