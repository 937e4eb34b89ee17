// The comment graph: the shipped configuration, tables and reads, against a model.

#include <algorithm>
#include <future>
#include <list>
#include <random>

#include "core/text.h"
#include "support/comment_model.h"
#include "support/comment_site.h"
#include "support/site.h"

namespace weeklyd::test::comments {
namespace {

using ::testing::SizeIs;

std::string field(const std::string& row, int index) {
  std::istringstream fields(row);
  std::string value;
  for (; index >= 0; --index) std::getline(fields, value, '|');
  return value;
}

/// Two queue hosts, one of each engine, each with a daemon of its own.
class Comments : public ::testing::Test {
 protected:
  void SetUp() override {
    if (store.sql().value("SELECT VERSION()").starts_with("5."))
      GTEST_SKIP() << "it needs WITH RECURSIVE";
    create_tables(store.sql());
    for (QueueHost& host : hosts) create_queues(host);
  }

  void TearDown() override {
    for (const Daemon& daemon : daemons) {
      if (HasFailure()) std::cout << daemon.log();
    }
  }

  void start() {
    for (QueueHost& host : hosts) daemons.emplace_back(yaml(host, store.user()));
  }

  bool all_drained() {
    return eventually([&] { return drained(hosts[0]) && drained(hosts[1]); });
  }

  /// Each event once to three times, on either host, in any order.
  void scatter(const Lines& events) {
    Lines repeated;
    for (const std::string& event : events)
      repeated.insert(repeated.end(), 1 + random() % 3, event);
    std::ranges::shuffle(repeated, random);
    for (auto next = repeated.begin(); next != repeated.end();) {
      const auto end =
          next + std::min<long>(repeated.end() - next, 1 + static_cast<long>(random() % 200));
      hosts.at(random() % 2).sql()("BEGIN; {}; COMMIT", join(Lines(next, end), "; "));
      next = end;
    }
  }

  Lines all_pages(const Read& read, std::map<std::string, std::string> values) {
    Lines rows;
    for (Lines page; !(page = read(store.sql(), values)).empty() && rows.size() < 1000;) {
      EXPECT_LE(page.size(), 20);
      rows.insert(rows.end(), page.begin(), page.end());
      values["after"] = field(page.back(), 0);
      values["after_time"] = "'" + field(page.back(), 2) + "'";
    }
    return rows;
  }

  void expect_reads_of(const Model& model) {
    for (long article = 1; article <= Model::kArticles; ++article) {
      ASSERT_THAT(model.page(article, 1), SizeIs(::testing::Gt(20)));
      ASSERT_EQ(all_pages(page, {{"article", std::to_string(article)}, {"user", "1"}}),
                model.page(article, 1));
    }
    ASSERT_THAT(model.deleted(), SizeIs(::testing::Gt(20)));
    ASSERT_EQ(all_pages(deleted, {}), model.deleted());
    for (long id = 1; id <= Model::kComments; ++id) {
      const long user = 1 + id % Model::kUsers;
      const std::map<std::string, std::string> values = {{"comment", std::to_string(id)},
                                                         {"user", std::to_string(user)}};
      ASSERT_EQ(one(store.sql(), values), model.one(id, user));
      ASSERT_EQ(thread(store.sql(), values), model.thread(id, user));
      ASSERT_EQ(also_liked(store.sql(), values), model.also_liked(id));
    }
    for (QueueHost& host : hosts) EXPECT_EQ(host.dead_letters(), 0);
  }

  const Read page{"page"}, one{"one"}, thread{"thread"}, deleted{"deleted"},
      also_liked{"also_liked"};
  std::mt19937 random;
  Server store;
  std::array<QueueHost, 2> hosts{QueueHost(Engine::Q4m), QueueHost(Engine::InnoDb)};
  std::list<Daemon> daemons;
};

class ShuffledComments : public Comments, public ::testing::WithParamInterface<unsigned> {};
INSTANTIATE_TEST_SUITE_P(, ShuffledComments, ::testing::Values(1, 2, 3));

TEST_P(ShuffledComments, EveryReadEqualsTheModelsHoweverOftenEventsCome) {
  random.seed(GetParam());
  const Model model(GetParam());
  start();
  for (int round = 0; round < 2; ++round) {
    scatter(model.events());
    ASSERT_TRUE(all_drained());
    ASSERT_NO_FATAL_FAILURE(expect_reads_of(model));
  }
}

/// The parameter is whether the dump goes onto a blank server.
class RestoredComments : public Comments, public ::testing::WithParamInterface<bool> {};
INSTANTIATE_TEST_SUITE_P(, RestoredComments, ::testing::Bool());

TEST_P(RestoredComments, CountsAreRightAfterADumpIsLoadedUnderRunningDaemons) {
  const Model model(4);
  Lines events = model.events();
  std::ranges::shuffle(events, random);
  const auto third = std::ssize(events) / 3;
  start();
  scatter({events.begin(), events.begin() + third});
  ASSERT_TRUE(all_drained());
  const TempDir folder;
  store.dump(folder / "dump");
  scatter({events.begin() + third, events.begin() + 2 * third});
  ASSERT_TRUE(all_drained());
  ASSERT_TRUE(eventually([&] {  // Creation times tell only seconds apart.
    return store.sql().count(
               "information_schema.TABLES WHERE TABLE_SCHEMA = 'diary' AND CREATE_TIME >= NOW()") ==
           0;
  }));
  if (GetParam()) store.sql()("DROP TABLE {}", join(store.sql()("SHOW TABLES"), ", "));

  // As for a table that is large: it is no longer new when it is unlocked, ahead of its triggers.
  std::string dump = read_file(folder / "dump");
  const std::size_t unlock =
      dump.find("UNLOCK TABLES;", dump.find("LOCK TABLES `comment_like` WRITE"));
  write_file(folder / "dump",
             dump.replace(unlock, 14, "DO SLEEP(4.5); UNLOCK TABLES; DO SLEEP(0.1);"));
  auto loaded = std::async(std::launch::async, [&] { return store.load_dump(folder / "dump"); });
  ASSERT_TRUE(eventually([&] {
    return std::ranges::any_of(store.sql()("SHOW PROCESSLIST"), [](const std::string& session) {
      return session.contains("|DO SLEEP(4.5)");
    });
  }));
  scatter({events.begin() + 2 * third, events.end()});
  ASSERT_EQ(loaded.get().status, 0);

  // Once the dump's last table has settled, a queue is empty only if its rewind is over too.
  for (QueueHost& host : hosts)
    host.sql()(
        "INSERT INTO comment_queue (comment_id, article_id, author_id, body) VALUES (999, 999, 1, "
        "'');"
        "INSERT INTO like_queue (comment_id, user_id, liked) VALUES (999, 1, 0); INSERT INTO "
        "deletion_queue (comment_id, user_id) VALUES (999, 2)");
  ASSERT_TRUE(all_drained());
  expect_reads_of(model);
}

TEST_F(Comments, ARecountMendsCountsThatWereLost) {
  const Model model(5);
  scatter(model.events());
  start();
  ASSERT_TRUE(all_drained());
  store.sql()("DELETE FROM comment_like_count WHERE comment_id % 2");
  store.sql().load(read_file(source_path("sql/comments/recount.sql")));
  scatter(model.events());
  ASSERT_TRUE(all_drained());
  expect_reads_of(model);
}

TEST_F(Comments, CheckPassesAndMalformedEventsAreDeadLetters) {
  const Outcome check = ConfigFile(yaml(hosts[1], store.user())).run({"check"});
  EXPECT_THAT(check.output, HasSubstr("All is well"));
  hosts[0].sql()(
      "INSERT INTO comment_queue (comment_id, article_id, parent_id, author_id, body) VALUES"
      " (1, NULL, NULL, 1, 'about nothing'), (2, 1, 1, 1, 'about both'), (3, NULL, 4, 1, 'a ring'),"
      " (4, NULL, 3, 1, 'of two');"
      "INSERT INTO like_queue (comment_id, user_id, liked) VALUES (3, 1, 1), (3, 2, 100), (3, 3, "
      "1)");
  start();
  ASSERT_TRUE(all_drained());
  EXPECT_EQ(hosts[0].dead_letters(), 3);
  EXPECT_THAT(thread(store.sql(), {{"comment", "3"}}), SizeIs(2));
  EXPECT_EQ(field(one(store.sql(), {{"comment", "3"}}).at(0), 6), "2");
  store.sql()("DELETE FROM comment_like WHERE user_id = 1");
  EXPECT_EQ(field(one(store.sql(), {{"comment", "3"}}).at(0), 6), "1");
}

/// Comments 1 to 10,000 on two articles, a second apart; each tenth is deleted.
class ManyComments : public Comments {
 protected:
  void SetUp() override {
    Comments::SetUp();
    if (IsSkipped()) return;
    store.sql()(
        "CREATE TABLE n (n INT PRIMARY KEY); INSERT INTO n"
        " WITH RECURSIVE d (d) AS (SELECT 0 UNION ALL SELECT d + 1 FROM d WHERE d < 99)"
        " SELECT 1 + a.d * 100 + b.d FROM d AS a, d AS b;"
        "INSERT INTO comment SELECT n, n % 2, NULL, 1, {0}, '' FROM n;"
        "INSERT INTO comment_deletion SELECT n, 1, {0} FROM n WHERE n % 10 = 0;"
        "INSERT INTO comment_like SELECT 9999, n, 1, {0} FROM n;"
        "ANALYZE TABLE comment, comment_deletion, comment_like",
        time_of("n"));
  }

  static std::string time_of(std::string_view id) {
    return fmt::format("FROM_UNIXTIME({} + {})", kNewYear, id);
  }

  void expect_cheap(const Read& read, const std::map<std::string, std::string>& values,
                    std::size_t rows, long most_steps) {
    EXPECT_LE(
        index_steps(store.sql(), [&] { EXPECT_THAT(read(store.sql(), values), SizeIs(rows)); }),
        most_steps);
  }
};

TEST_F(ManyComments, APageCostsTheSameAtAnyDepthAndForAnyNumberOfLikes) {
  for (const char* after : {"NULL", "9001", "5001", "301"}) {
    SCOPED_TRACE(after);
    expect_cheap(
        page, {{"article", "1"}, {"user", "1"}, {"after", after}, {"after_time", time_of(after)}},
        20, 200);
    expect_cheap(deleted, {{"after", after}, {"after_time", time_of(after)}}, 20, 100);
  }
}

TEST_F(ManyComments, AlsoLikedAsksTheLastHundredFans) {
  store.sql()(
      "INSERT INTO comment_like SELECT 1 + n % 2 + 2 * (n <= 9900), n, 1, NOW() FROM n WHERE n <> "
      "9902");
  EXPECT_THAT(also_liked(store.sql(), {{"comment", "9999"}}), ElementsAre("2|1||50", "1|1||49"));
  expect_cheap(also_liked, {{"comment", "9999"}}, 2, 600);
}

TEST_F(ManyComments, AVeryDeepThreadIsCutShortAndNotRefused) {
  store.sql()(
      "UPDATE comment SET article_id = NULL, parent_id = comment_id - 1 WHERE comment_id > 1");
  EXPECT_THAT(thread(store.sql(), {{"comment", "1"}}), SizeIs(1000));
}

}  // namespace
}  // namespace weeklyd::test::comments
