// Each recipe in docs/recipes.md, as it stands there.

#include <sstream>

#include "support/events.h"
#include "support/producers.h"
#include "support/usual_worker.h"

namespace weeklyd::test {
namespace {

class Recipes : public Site {
 protected:
  using Site::Site;

  void follow(const Recipe& recipe) {
    queue().load(recipe.queue_sql());
    destination().load(recipe.destination_sql());
    start_with(recipe.yaml(host, weekly.user()));
    const Outcome checked = command({"check"});
    ASSERT_EQ(checked.status, 0) << checked.output;
  }

  /// Runs the lines of `block`. To start the service is to call `start_service`.
  void run(const std::string& block, const std::function<void()>& start_service = {}) {
    std::istringstream lines(block);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("systemctl")) {
        start_service();
        continue;
      }
      std::istringstream words(line.substr(line.find(' ')));
      const Outcome outcome = command(Lines(std::istream_iterator<std::string>(words), {}));
      EXPECT_EQ(outcome.status, 0) << line << '\n' << outcome.output;
    }
  }

  bool has_drained(const std::string& table) {
    return eventually([&] { return host.depth(table) == 0; });
  }
};

TEST_F(Recipes, AJsonPayload) {
  if (weekly.is_mysql_5()) GTEST_SKIP() << kNoJsonValue;
  follow(Recipe("A JSON payload"));
  Events events;
  events.post(queue(), 500);
  ASSERT_TRUE(has_drained("events"));
  EXPECT_TRUE(events.are_in(destination()));
}

TEST_F(Recipes, SecondsSince1970) {
  weekly.restart({"--default-time-zone=+09:00"});
  follow(Recipe("Seconds since 1970"));
  queue()(
      "INSERT INTO visit_queue VALUES (NULL, 1, 1798761600, 1798761600250, "
      "'2027-01-01T00:00:00.5Z')");
  ASSERT_TRUE(has_drained("visit_queue"));
  EXPECT_THAT(destination()("SELECT * FROM visit"),
              ElementsAre("1|2027-01-01 09:00:00|2027-01-01 00:00:00.250|2027-01-01 00:00:00.500"));
}

TEST_F(Recipes, EucJpBytes) {
  follow(Recipe("EUC-JP bytes"));
  queue()(
      "INSERT INTO old_queue VALUES (NULL, 1, 0xc6fcb5adada1, _latin1 0xa4cfa4ca), (NULL, 2, "
      "0xc6fcb5, '')");
  ASSERT_TRUE(has_drained("old_queue"));
  EXPECT_THAT(destination()("SELECT * FROM diary"), ElementsAre("1|日記①|はな"));
  EXPECT_THAT(reasons(), ElementsAre(HasSubstr(destination().is_mariadb()
                                                   ? "table diary: title: Invalid eucjpms character"
                                                   : "title")));
}

TEST_F(Recipes, AnOutboxByTriggersAndItsFirstCopy) {
  const Recipe recipe("An outbox by triggers");
  queue().load(recipe.queue_sql().substr(0, recipe.queue_sql().find(';') + 1) + '\n');
  queue().provide_sequence(1, 9000);
  queue()("INSERT INTO member SELECT seq % 3, seq DIV 3, CONCAT('old ', seq) FROM seq_1_to_9000");
  follow(recipe);
  {
    const std::jthread application([&](const std::stop_token& stop) {
      Sql session(host.login());
      for (int n = 1; n <= 100 || !stop.stop_requested(); ++n) {
        session(
            "UPDATE member SET name = 'new {0}' WHERE member_id = {0} * 7 % 3000; DELETE FROM "
            "member WHERE site_id = 1 AND member_id = {0};"
            "UPDATE member SET site_id = 5 WHERE site_id = 2 AND member_id = {0}; INSERT INTO "
            "member VALUES (9, {0}, 'added')",
            n);
      }
    });
    run(recipe.blocks("sh").at(0));
  }
  ASSERT_TRUE(has_drained("member_outbox"));
  EXPECT_TRUE(destination()("SELECT * FROM member_copy ORDER BY 1, 2") ==
              queue()("SELECT * FROM member ORDER BY 1, 2"));
}

class RecipesOnQ4m : public Recipes {
 protected:
  RecipesOnQ4m() : Recipes(Engine::Q4m) {}
};

TEST_F(RecipesOnQ4m, MovingFromAHandWrittenWorker) {
  const Lines steps = Recipe("Moving from a hand-written worker").blocks("sh");
  shipped_tables();
  Producers producers({host.login()}, {.pause = 20ms});
  std::optional<UsualWorker> worker(std::in_place, host.login(), weekly.user(), 1);
  ASSERT_TRUE(eventually([&] { return destination().count("weekly_diary") > 20; }));
  run(steps.at(0), [&] { start(); });
  ASSERT_TRUE(daemon->reaches("paused"));
  worker.reset();
  run(steps.at(1));
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_rows_total", "written") > 20; }));
  const Lines model = producers.stop();
  ASSERT_TRUE(drained());
  EXPECT_TRUE(diaries_in(destination()) == model);
}

}  // namespace
}  // namespace weeklyd::test
