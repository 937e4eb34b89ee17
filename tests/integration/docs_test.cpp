// The manual's commands, configurations and links, as they stand there.

#include <ranges>
#include <regex>
#include <set>

#include "support/pages.h"
#include "support/site.h"

namespace weeklyd::test {
namespace {

std::string page(const std::string& name) { return read_file(source_path(name)); }

Lines lines_in(const std::string& text) {
  return std::views::split(text, '\n') | std::ranges::to<Lines>();
}

/// The first group of each match.
Lines matches(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

class Docs : public Site {
 protected:
  Docs() : Site(Engine::Q4m) {}

  /// Runs a line of shell, in which `weeklyd` is the program with `file` for its configuration.
  Outcome shell(const std::string& line, const fs::path& file) {
    const std::string plain = std::regex_replace(line, std::regex(" -c [^ ]+|build/"), "");
    return execute({"bash", "-c",
                    R"(cd "$2"; p=$0 f=$1; weeklyd() { "$p" "$@" -c "$f"; }; )" + plain, program(),
                    file, folder.path()});
  }

  TempDir folder;
};

TEST_F(Docs, GettingStartedWorksFromTopToBottom) {
  const std::string text = page("docs/getting-started.md");
  const Lines sql = blocks_in(text, "sql");
  const Lines steps = blocks_in(text, "sh");
  Sql& db = destination();
  db("CREATE DATABASE app; USE app");
  db.load(sql.at(0));
  db.load(sql.at(1));
  const auto here = [&](const std::string& yaml) {
    return replaced(yaml, "127.0.0.1", fmt::format("'127.0.0.1:{}'", weekly.port()));
  };
  write_file(folder / "queue.password", "secret\n");
  const std::string yaml = replaced(here(blocks_in(text, "yaml").at(0)), "queue.password",
                                    (folder / "queue.password").string());
  EXPECT_EQ(ConfigFile(here(blocks_in(page("README.md"), "yaml").at(0))).run({"check"}).status, 0);
  EXPECT_THAT(ConfigFile(yaml).run({"check"}).output, HasSubstr("warning"));

  const auto follow = [&](const std::string& block) {
    std::string output;
    for (const std::string& line : lines_in(block)) {
      if (line.starts_with("systemctl enable")) {
        start_with(yaml);
        continue;
      }
      const Outcome outcome =
          daemon ? shell(replaced(line, "9417", std::to_string(daemon->config().metrics_port())),
                         daemon->config().path())
                 : shell(line, ConfigFile(yaml).path());
      EXPECT_EQ(outcome.status, 0) << line << '\n' << outcome.output;
      output += outcome.output;
    }
    return output;
  };
  follow(steps.at(1));
  db.load(sql.at(2));
  ASSERT_TRUE(eventually([&] { return db.count("order_queue") == 0; }));
  EXPECT_THAT(follow(steps.at(2)), HasSubstr("letter 1 of db/order_queue, error 1406"));
  EXPECT_THAT(db("SELECT * FROM orders ORDER BY 1"), ElementsAre("1|paid", "2|unpaid"));
  ASSERT_TRUE(eventually([&] { return daemon->metric("weeklyd_queue_lag_seconds") == 0; }));
  follow(steps.at(3));
}

// The other pages with commands have tables of their own, and tests of their own.
TEST_F(Docs, EveryCommandForTheDiariesWorks) {
  shipped_tables();
  destination()(
      "ALTER TABLE weekly_diary MODIFY title VARCHAR(30) NOT NULL; CREATE TABLE photo LIKE "
      "weekly_diary");
  queue()(
      "CREATE TABLE diary (diary_id BIGINT UNSIGNED PRIMARY KEY, member_id BIGINT UNSIGNED NOT "
      "NULL, posted_at TIMESTAMP NULL, version INT UNSIGNED NOT NULL)");
  post(queue(), 12345, 12345);
  queue()("INSERT INTO diary_queue (diary_id, member_id, title) VALUES (1, 1, REPEAT('x', 99))");
  start_with(yaml_to("[{server: weekly, table: weekly_diary}, {server: weekly, table: photo}]",
                     "reconcile: {server: queue, table: diary, into: weekly_diary, time: "
                     "posted_at, unfilled: [title, deleted]}"));
  ASSERT_TRUE(drained());
  std::set<std::string> done;
  for (const char* name :
       {"README.md", "docs/runbook.md", "docs/running.md", "docs/finding-rows.md",
        "docs/journal.md", "docs/shaping.md", "docs/dead-letters.md"}) {
    for (const std::string& block : blocks_in(page(name), "sh")) {
      for (const std::string& line : lines_in(block)) {
        if (!std::regex_search(line, std::regex("^(build/)?weeklyd (?!run)")) ||
            !done.insert(line).second)
          continue;
        const Outcome outcome = shell(line, daemon->config().path());
        // Nothing holds, and the letter is still too long until it is corrected.
        const bool fails = line.contains("skip") || line.ends_with("retry --all");
        EXPECT_EQ(outcome.status, fails ? 1 : 0) << line << '\n' << outcome.output;
      }
    }
  }
  EXPECT_GT(done.size(), 20);
  EXPECT_THAT(delivered("title"), ElementsAre("A shorter title", Diary{12345}.title()));
}

TEST(DocsText, NamesOnlyCommandsAndOptionsThatExist) {
  std::set<std::string> spans;
  for (const std::string& name : manual_pages())
    spans.insert_range(matches(page(name), "`weeklyd ([^`]+)`"));
  ASSERT_GT(spans.size(), 10);
  for (const std::string& span : spans) {
    const std::string command = matches(span, "^((dead )?[a-z-]+)").at(0);
    const std::string help = execute({"sh", "-c", R"("$0" $1 --help)", program(), command}).output;
    EXPECT_THAT(help, HasSubstr("Usage: weeklyd " + command + ' '));
    for (const std::string& option : matches(span, "(--[a-z-]+)"))
      EXPECT_THAT(help, HasSubstr(option)) << span;
  }
}

/// A whole file, made from a block that shows a part of one.
std::string completed(const std::string& block) {
  const auto indented = [&](const std::string& margin) {
    return std::regex_replace(block, std::regex("([^\n]+)"), margin + "$1");
  };
  const auto has = [&](const std::string& key) {
    return ('\n' + block).contains('\n' + key + ':');
  };
  std::string servers = "servers:\n";
  for (const char* name :
       {"queue", "weekly", "app", "store", "manager", "node1", "node2", "replica1"})
    servers += fmt::format("  {0}: {{host: {0}.example.com, user: u, database: d}}\n", name);
  if (has("servers")) {
    const bool whole = has("pipelines") || has("idgen");
    return block + (whole ? ""
                          : "pipelines: {p: {from: [{server: weekly, table: q}], to: {server: "
                            "weekly, table: t}}}\n");
  }
  if (has("pipelines")) return servers + block;
  if (block.starts_with("  ")) return servers + "pipelines:\n" + block;
  return servers + "pipelines:\n  p:\n" + indented("    ") +
         (has("from") ? "" : "    from: [{server: queue, table: q}]\n") +
         (has("to") ? "" : "    to: {server: weekly, table: t}\n");
}

TEST(DocsText, HasOnlyConfigurationsThatLoad) {
  int blocks = 0;
  for (const std::string& name : manual_pages()) {
    for (const std::string& block : blocks_in(page(name), "yaml")) {
      const Outcome outcome = ConfigFile(completed(block)).run({"check", "--offline"});
      EXPECT_EQ(outcome.status, 0) << name << '\n' << block << outcome.output;
      ++blocks;
    }
  }
  EXPECT_GT(blocks, 15);
}

std::string anchor_of(std::string heading) {
  std::erase_if(heading,
                [](unsigned char c) { return std::isalnum(c) == 0 && c != ' ' && c != '-'; });
  for (char& c : heading) c = c == ' ' ? '-' : static_cast<char>(std::tolower(c));
  return heading;
}

TEST(DocsText, HasNoBrokenLink) {
  Lines names = manual_pages();
  names.emplace_back("CHANGELOG.md");
  for (const std::string& name : names) {
    for (const std::string& link : matches(page(name), R"(\]\(([^):]+)\))")) {
      const std::size_t hash = link.find('#');
      const fs::path file =
          hash == 0 ? source_path(name) : source_path(name).parent_path() / link.substr(0, hash);
      ASSERT_TRUE(exists(file)) << name << ": " << link;
      if (hash == std::string::npos) continue;
      const Lines headings = matches(read_file(file), "\n#+ ([^\n]+)");
      EXPECT_TRUE(std::ranges::contains(headings, link.substr(hash + 1), anchor_of))
          << name << ": " << link;
    }
  }
}

}  // namespace
}  // namespace weeklyd::test
