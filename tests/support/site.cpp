#include "support/site.h"

#include <algorithm>
#include <csignal>

#include "core/text.h"

namespace weeklyd::test {

void Site::TearDown() {
  if (!daemon) return;
  const std::string log = daemon->log();
  EXPECT_THAT(log, Not(HasSubstr(Server::kPassword)));
  EXPECT_THAT(log, Not(HasSubstr("おめでとう"))) << "a title is in the log";
  EXPECT_THAT(log, Not(HasSubstr("runtime error"))) << "UBSan has spoken";
  EXPECT_THAT(log, Not(HasSubstr("Sanitizer")));
  if (HasFailure()) std::cerr << "weeklyd's log:\n" << log;
}

void Site::shipped_tables() {
  host.create_shipped();
  destination().load(read_file(source_path("sql/weekly.sql")));
}

void Site::tables(const std::string& queue_columns, const std::string& destination_columns,
                  const std::string& options) {
  host.create("diary_queue", queue_columns);
  destination()("CREATE TABLE weekly_diary ({}) {}", destination_columns, options);
  Lines names;
  for (const std::string& line : queue()("SHOW COLUMNS FROM diary_queue")) {
    if (!line.starts_with("queue_id|"))
      names.push_back('`' + replaced(line.substr(0, line.find('|')), "`", "``") + '`');
  }
  queue_columns_ = join(names, ", ");
}

void Site::enqueue(const std::string& rows) {
  queue()("INSERT INTO diary_queue ({}) VALUES {}", queue_columns_, rows);
}

std::string Site::yaml(const std::string& more) const {
  return fmt::format(
      "servers:\n{}{}pipelines:\n  diary: {{from: [{}], to: {{server: weekly, table: "
      "weekly_diary}}{}{}}}\n",
      server_yaml("queue", queue_proxy ? queue_proxy->login() : host.login(), queue_keys),
      server_yaml("weekly", destination_proxy ? destination_proxy->login() : weekly.user(),
                  destination_keys),
      queue_yaml("queue", host, "diary_queue"), more.empty() ? "" : ", ", more);
}

Proxy& Site::intercept_queue() { return *(queue_proxy = std::make_unique<Proxy>(host.login())); }

Proxy& Site::intercept_destination() {
  return *(destination_proxy = std::make_unique<Proxy>(weekly.user()));
}

::testing::AssertionResult Site::has_all(long last) {
  if (!drained()) return ::testing::AssertionFailure() << depth() << " rows are still queued";
  const Lines found = diaries_in(destination());
  const Lines wanted = lines_of(diaries(1, last));
  const auto [is, should] = std::ranges::mismatch(found, wanted);
  if (is != found.end() || should != wanted.end()) {
    return ::testing::AssertionFailure() << found.size() << " rows of " << last << "; found "
                                         << (is == found.end() ? "nothing" : *is) << " in place of "
                                         << (should == wanted.end() ? "nothing" : *should);
  }
  if (host.dead_letters() != 0) return ::testing::AssertionFailure() << "there are dead letters";
  return ::testing::AssertionSuccess();
}

void Site::reload(const std::string& text) {
  const std::size_t before = occurrences(daemon->log(), " reload");
  daemon->config().rewrite(text);
  daemon->process().signal(SIGHUP);
  ASSERT_TRUE(eventually([&] { return occurrences(daemon->log(), " reload") > before; }));
}

void Site::use_shipped_grants() {
  for (const char* file : {"sql/dead_letters.sql", "sql/pauses.sql", "sql/journal.sql"})
    queue().load(read_file(source_path(file)));
  for (Sql* server : {&queue(), &destination()}) server->rows("REVOKE ALL ON diary.* FROM weeklyd");
  queue().load(replaced(read_file(source_path("sql/grants_queue.sql")), "localhost", "%"));
  destination().load(read_file(source_path("sql/grants_weekly.sql")));
}

::testing::AssertionResult Site::is_holding(std::string_view text, Fault fault) {
  if (!daemon->logs(text) || !daemon->retries() || !daemon->is("holding")) {
    return ::testing::AssertionFailure() << "no hold for: " << text;
  }
  const Outcome beside = command({"check"});
  if (beside.status != 1 || occurrences(beside.output, "is holding") == 0)
    return ::testing::AssertionFailure() << "check misses the daemon's hold:\n" << beside.output;
  if (fault == Fault::ShownByRows) return ::testing::AssertionSuccess();
  const fs::path alone = daemon->config().folder() / "alone.yaml";
  write_file(alone,
             replaced(read_file(daemon->config().path()), "state_dir: state", "state_dir: none"));
  const Outcome outcome = weeklyd({"check", "-c", alone});
  if (outcome.status != 1)
    return ::testing::AssertionFailure() << "check misses the fault:\n" << outcome.output;
  return ::testing::AssertionSuccess();
}

::testing::AssertionResult Site::holds(long rows, std::string_view text, Fault fault) {
  if (auto holding = is_holding(text, fault); !holding) return holding;
  if (depth() != rows || host.dead_letters() != 0) {
    return ::testing::AssertionFailure()
           << depth() << " rows queued, " << host.dead_letters() << " dead";
  }
  return ::testing::AssertionSuccess();
}

}  // namespace weeklyd::test
