#include "support/events.h"

#include "core/text.h"
#include "support/pages.h"

namespace weeklyd::test {

Recipe::Recipe(const std::string& heading) {
  const std::string all = read_file(source_path("docs/recipes.md"));
  text_ = all.substr(all.find("\n## " + heading));
  text_ = text_.substr(0, text_.find("\n## ", 1));
}

Lines Recipe::blocks(const std::string& language, const std::string& start) const {
  return blocks_in(text_, language, start);
}

std::string Recipe::yaml(const QueueHost& host, const Login& weekly) const {
  return fmt::format("servers:\n{}{}{}", server_yaml("queue", host.login()),
                     server_yaml("weekly", weekly), blocks("yaml").at(0));
}

std::string create_event_tables(QueueHost& host, Server& weekly) {
  const Recipe recipe("A JSON payload");
  host.create("events", "kind VARCHAR(16) NOT NULL, payload BLOB NOT NULL");
  weekly.sql().load(recipe.destination_sql());
  return replaced(recipe.yaml(host, weekly.user()), "{server: queue, table: events}",
                  queue_yaml("queue", host, "events"));
}

void Events::post(Sql& queue, int count) {
  Lines rows;
  for (; count > 0; --count) {
    const long id = static_cast<long>(random_() % (++posted_ / 2 + 1)) + 1;
    const long time = 1'798'000'000 + posted_;
    const auto kind = random_() % 10;
    if (kind < 4) {
      const long diary = static_cast<long>(random_() % 1000);
      photos_[id] = fmt::format("{}|https://example.com/{}.jpg", diary, posted_);
      rows.push_back(
          fmt::format(R"(('photo', '{{"id":{},"diary":{},"url":"https://example.com/{}.jpg"}}'))",
                      id, diary, posted_));
    } else if (kind == 4) {
      diaries_.erase(id);
      rows.push_back(fmt::format(R"(('diary', '{{"id":{},"gone":1,"time":"never"}}'))", id));
    } else {
      diaries_.try_emplace(id, Diary{"", time}).first->second.title =
          fmt::format("おめでとう \"it's\" 🎍 {}", posted_);
      rows.push_back(fmt::format(
          R"(('diary', '{{"id":{},"title":"おめでとう \\"it''s\\" \\ud83c\\udf8d {}","time":{}}}'))",
          id, posted_, time));
    }
  }
  queue("INSERT INTO events (kind, payload) VALUES {}", join(rows, ","));
}

::testing::AssertionResult Events::are_in(Sql& destination) const {
  Lines wanted;
  for (const auto& [id, diary] : diaries_)
    wanted.push_back(fmt::format("{}|{}|{}|web", id, diary.title, diary.time));
  for (const auto& [id, photo] : photos_) wanted.push_back(fmt::format("{}|{}", id, photo));
  const Lines found = destination.rows(
      "SELECT diary_id, title, UNIX_TIMESTAMP(CONVERT_TZ(posted_at, @@global.time_zone, "
      "'+00:00')), source FROM diary ORDER BY 1;"
      "SELECT * FROM photo ORDER BY 1");
  const auto [is, should] = std::ranges::mismatch(found, wanted);
  if (is == found.end() && should == wanted.end()) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "found " << (is == found.end() ? "nothing" : *is) << " in place of "
         << (should == wanted.end() ? "nothing" : *should);
}

}  // namespace weeklyd::test
