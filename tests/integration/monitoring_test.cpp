// The files in conf/, under the real Prometheus.

#include <boost/algorithm/string/case_conv.hpp>
#include <nlohmann/json.hpp>

#include "support/site.h"

namespace weeklyd::test {
namespace {

TEST(Alerts, PassTheirRuleTests) {
  const Outcome outcome =
      execute({"promtool", "test", "rules", source_path("tests/integration/alerts_test.yml")});
  EXPECT_EQ(outcome.status, 0) << outcome.output;
}

TEST(Alerts, EachHasARuleTestAndASectionInTheRunbook) {
  std::istringstream rules(read_file(source_path("conf/alerts.yml")));
  int alerts = 0;
  for (std::string word; rules >> word;) {
    if (word != "alert:" || !(rules >> word)) continue;
    EXPECT_THAT(read_file(source_path("tests/integration/alerts_test.yml")),
                HasSubstr('"' + word + '"'));
    EXPECT_THAT(read_file(source_path("docs/runbook.md")),
                HasSubstr("### " + word + "\n\n```sh\n"));
    EXPECT_THAT(read_file(source_path("conf/alerts.yml")),
                HasSubstr("runbook.md#" + boost::to_lower_copy(word) + '\''));
    ++alerts;
  }
  EXPECT_GE(alerts, 9);
}

class Prometheus : public Site {
 protected:
  /// The shipped files, with their minutes made seconds.
  void scrape() {
    const std::string config =
        replaced(read_file(source_path("conf/prometheus.yml")), "10s", "500ms");
    write_file(folder / "prometheus.yml",
               "global: {evaluation_interval: 500ms}\n" +
                   replaced(config, "9417'", fmt::format("{}'", daemon->config().metrics_port())));
    write_file(folder / "alerts.yml",
               replaced(read_file(source_path("conf/alerts.yml")), "for: 2m", "for: 2s"));
    prometheus = std::make_unique<Process>(
        Lines{"prometheus", "--config.file", folder / "prometheus.yml", "--storage.tsdb.path",
              folder / "data", fmt::format("--web.listen-address=127.0.0.1:{}", port.number())},
        folder / "log");
  }

  [[nodiscard]] bool answers(const std::string& query) const {
    std::string path = "/api/v1/query?query=";
    for (const char c : query) path += fmt::format("%{:02x}", c);
    const HttpReply reply = http_get(port.number(), path);
    return reply.status == 200 &&
           !nlohmann::json::parse(reply.body).at("data").at("result").empty();
  }

  TempDir folder;
  Port port;
  std::unique_ptr<Process> prometheus;
};

TEST_F(Prometheus, SeesAnOutageComeAndGoAndAnswersTheDashboard) {
  shipped_tables();
  start();
  scrape();
  ASSERT_TRUE(eventually([&] { return answers("weeklyd_queue_rows == 0"); }))
      << prometheus->output();
  weekly.kill();
  post(queue(), 1, 100);
  const std::string firing = R"(ALERTS{alertname="WeeklydHolding", alertstate="firing"})";
  EXPECT_TRUE(eventually([&] { return answers(firing) && answers("weeklyd_queue_rows == 100"); }));
  weekly.start();
  ASSERT_TRUE(has_all(100));
  EXPECT_TRUE(eventually([&] { return !answers(firing); }));

  const auto dashboard = nlohmann::json::parse(read_file(source_path("conf/grafana.json")));
  ASSERT_FALSE(dashboard.at("panels").empty());
  for (const auto& panel : dashboard.at("panels")) {
    for (const auto& target : panel.at("targets"))
      EXPECT_TRUE(answers(target.at("expr"))) << target;
  }

  write_file(folder / "metrics", http_get(daemon->config().metrics_port(), "/metrics").body);
  const Outcome lint = execute({"sh", "-c", R"(promtool check metrics <"$0")", folder / "metrics"});
  EXPECT_EQ(lint.status, 0);
  EXPECT_EQ(lint.output, "");

  std::istringstream lines(read_file(folder / "metrics"));
  for (std::string word; lines >> word;) {
    if (word == "TYPE" && lines >> word) {
      EXPECT_THAT(read_file(source_path("docs/metrics.md")), HasSubstr('`' + word));
    }
  }
}

}  // namespace
}  // namespace weeklyd::test
