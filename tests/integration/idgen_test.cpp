// `weeklyd idgen`.

#include <nlohmann/json.hpp>

#include <csignal>

#include "support/site.h"

namespace weeklyd::test {
namespace {

class Idgen : public ::testing::Test {
 protected:
  Idgen() {
    database.sql().load(read_file(source_path("sql/idpot.sql")));
    start();
  }

  [[nodiscard]] std::string yaml(const Port& at) const {
    return fmt::format("servers:\n{}idgen: {{server: ids, listen: '127.0.0.1:{}'}}",
                       server_yaml("ids", database.user()), at.number());
  }

  static std::unique_ptr<Process> launch(const ConfigFile& file, const Port& at) {
    auto process = std::make_unique<Process>(Lines{program(), "idgen", "-c", file.path()},
                                             file.folder() / "log");
    EXPECT_TRUE(eventually([&] { return http_get(at.number(), "/healthz").status == 200; }))
        << process->output();
    return process;
  }

  void start() {
    service.reset();
    service = launch(config, port);
  }

  [[nodiscard]] HttpReply get(std::string_view path = "/id") const {
    return http_get(port.number(), path);
  }

  Server database;
  Port port;
  ConfigFile config{yaml(port)};
  std::unique_ptr<Process> service;
};

TEST(ShippedTables, LoadWhereEachMustHaveAPrimaryKey) {
  Server server;
  if (!server.become("8.4")) GTEST_SKIP() << "it needs MySQL 8.4";
  server.sql()("SET sql_require_primary_key = 1");
  for (const auto& file : fs::recursive_directory_iterator(source_path("sql"))) {
    const std::string script = file.is_regular_file() ? read_file(file) : "";
    if (script.contains("CREATE TABLE") && !script.contains("ENGINE = QUEUE"))
      EXPECT_NO_THROW(server.sql().load(script)) << file;
  }
  EXPECT_THAT(server.sql()("SELECT * FROM idpot"), ElementsAre("0"));
}

TEST_F(Idgen, SpeaksHttpAsStrictClientsExpect) {
  const std::string replies =
      converse(port.number(),
               "PUT /id HTTP/1.1\r\n\r\n"
               "POST /id HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 7\r\nConnection: "
               "close\r\n\r\ncount=2");
  EXPECT_THAT(replies, ::testing::ContainsRegex(
                           "Date: [A-Z][a-z]{2}, [0-9]{2} [A-Z][a-z]{2} 2[0-9 :]+ GMT"));
  EXPECT_EQ(occurrences(replies, "Allow: GET, POST\r\n"), 1);
  EXPECT_THAT(replies, HasSubstr("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200"));
  EXPECT_THAT(replies, ::testing::EndsWith("1\n2\n"));
}

TEST_F(Idgen, ListensAndConnectsOverIpv6AndLogsAsJson) {
  if (!read_file("/proc/net/if_inet6").contains("00000000000000000000000000000001"))
    GTEST_SKIP() << "it needs ::1";
  service.reset();
  database.restart({"--bind-address=::1"});
  const ConfigFile file(
      replaced(replaced(yaml(port), "'127.0.0.1:", "'[::1]:"), "127.0.0.1", "'::1'") +
      "\nlog_format: json");
  const Process process({program(), "idgen", "-c", file.path()}, file.folder() / "log");
  const std::string url = fmt::format("http://[::1]:{}/id", port.number());
  EXPECT_TRUE(
      eventually([&] { return execute({"curl", "-sg", "--noproxy", "*", url}).output == "1\n"; }));
  const std::string log = process.output();
  const auto line = nlohmann::json::parse(log.substr(0, log.find('\n')));
  EXPECT_EQ(line["level"], "info");
  EXPECT_THAT(line["message"].get<std::string>(), ::testing::EndsWith(url));
}

TEST_F(Idgen, AnswersOneIdALineOnAConnectionThatIsKept) {
  EXPECT_EQ(get().body, "1\n");
  EXPECT_EQ(get("/id?count=3&_=123").body, "2\n3\n4\n");
  const std::string replies = converse(port.number(),
                                       "POST /id HTTP/1.1\r\nContent-Length: 7\r\n\r\ncount=2"
                                       "GET /id HTTP/1.1\r\nConnection: close\r\n\r\n");
  EXPECT_THAT(replies, ::testing::AllOf(HasSubstr("\r\n\r\n5\n6\nHTTP/1.1 200"),
                                        ::testing::EndsWith("\r\n\r\n7\n")));
  EXPECT_EQ(occurrences(replies, "Cache-Control: no-store"), 2);
  EXPECT_EQ(database.sql().value("SELECT id FROM idpot"), "7");
  EXPECT_THAT(get("/metrics").body, HasSubstr("weeklyd_idgen_ids_total 7"));
  EXPECT_THAT(config.run({"check"}).output, HasSubstr("All is well"));
  EXPECT_EQ(config.run({"run"}).status, 2);
  service->signal(SIGTERM);
  EXPECT_EQ(service->wait(), 0);
}

TEST_F(Idgen, RefusesBadRequestsAndSpendsNoIdOnThem) {
  for (const char* count : {"0", "10001", "-1", "1.5", "", "1&count=1", "1;DROP"}) {
    EXPECT_EQ(get(std::string("/id?count=") + count).status, 400) << count;
  }
  EXPECT_EQ(get("/ids").status, 404);
  const auto status_of = [&](const std::string& request) {
    return converse(port.number(), request).substr(9, 3);
  };
  EXPECT_EQ(status_of("HEAD /id HTTP/1.0\r\n\r\n"), "405");
  EXPECT_EQ(status_of("hello\r\n\r\n"), "400");
  EXPECT_EQ(status_of("GET /id HTTP/1.0\r\nX: " + std::string(9000, 'x') + "\r\n\r\n"), "431");
  EXPECT_EQ(status_of("POST /id HTTP/1.0\r\nContent-Length: 99999\r\n\r\n"), "413");
  EXPECT_EQ(occurrences(get("/id?count=10000").body, "\n"), 10'000);
  EXPECT_EQ(get().body, "10001\n");
}

TEST_F(Idgen, IdsOnlyRiseAndNoneComesTwiceThroughKillsOtherServicesAndTheDirectStatement) {
  const Port other_port;
  const ConfigFile other_config(yaml(other_port));
  const auto other = launch(other_config, other_port);
  Guarded<std::set<long>> seen;
  std::atomic<long> faults = 0;
  const auto client = [&](const std::stop_token& stop, int way) {
    while (!stop.stop_requested()) {
      const long floor = seen.with([](auto& ids) { return ids.empty() ? 0 : *ids.rbegin(); });
      std::string id;
      try {
        const HttpReply reply =
            way == 2 ? HttpReply{200, Sql(database.user())
                                          .value("UPDATE idpot SET id = LAST_INSERT_ID(id + 1); "
                                                 "SELECT LAST_INSERT_ID()")}
                     : http_get(way == 0 ? port.number() : other_port.number(), "/id");
        if (reply.status == 200) id = reply.body;
      } catch (const SqlError&) {
        continue;
      }
      if (!id.empty() && (std::stol(id) <= floor ||
                          !seen.with([&](auto& ids) { return ids.insert(std::stol(id)).second; })))
        ++faults;
    }
  };
  std::vector<std::jthread> clients;
  for (const int way : {0, 0, 0, 1, 1, 2}) clients.emplace_back(client, way);
  for (int round = 0; round < 5; ++round) {
    const std::size_t goal = seen.get().size() + 300;
    ASSERT_TRUE(eventually([&] { return seen.get().size() >= goal; }));
    if (round % 2 == 0) start();
    if (round % 2 == 0) continue;
    database.kill();
    database.start();
  }
  clients.clear();
  EXPECT_EQ(faults, 0);
}

TEST_F(Idgen, ADatabaseThatIsDownFrozenOrReadOnlyIsA503AndNoIllHealth) {
  database.sql()("BEGIN; SELECT id FROM idpot FOR UPDATE");
  EXPECT_THAT(get().body, HasSubstr("does not answer"));
  database.sql()("COMMIT");
  ASSERT_TRUE(eventually([&] { return get().status == 200; }));
  database.freeze();
  EXPECT_EQ(get().status, 503);
  EXPECT_THAT(get("/metrics").body, HasSubstr("weeklyd_server_up{server=\"ids\"} 0"));
  database.kill();
  EXPECT_EQ(get().status, 503);
  EXPECT_EQ(get("/healthz").status, 200);
  database.start();
  EXPECT_TRUE(eventually([&] { return get().status == 200; }));
  database.sql()("SET GLOBAL read_only = 1");
  EXPECT_EQ(get().status, 503);
}

TEST_F(Idgen, AFaultyPotIsAClearError) {
  const auto complaint = [&](const char* change) {
    database.sql().rows(change);
    const HttpReply reply = get();
    return reply.status == 500 ? reply.body : fmt::format("status {}", reply.status);
  };
  EXPECT_THAT(complaint("DELETE FROM idpot"), HasSubstr("has no row"));
  EXPECT_THAT(complaint("INSERT INTO idpot (id) VALUES (5), (9)"), HasSubstr("has several rows"));
  EXPECT_THAT(database.sql()("SELECT id FROM idpot"), ElementsAre("5", "9"));
  EXPECT_EQ(config.run({"check"}).status, 1);
  EXPECT_EQ(complaint("SET GLOBAL sql_mode = ''; DELETE FROM idpot; ALTER TABLE idpot MODIFY id "
                      "TINYINT; INSERT INTO idpot (id) VALUES (126)"),
            "status 200");
  EXPECT_THAT(complaint("DO 0"), HasSubstr("end of its range"));
  EXPECT_THAT(complaint("ALTER TABLE idpot MODIFY id BIGINT UNSIGNED; UPDATE idpot SET id = ~0"),
              HasSubstr("end of its range"));
}

TEST_F(Idgen, TakesOneHostAndNotAList) {
  config.rewrite(replaced(yaml(port), "host: 127.0.0.1", "host: [127.0.0.1, 127.0.0.2]"));
  const Outcome outcome = config.run({"idgen"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.output, HasSubstr("one host, not a list"));
}

TEST_F(Idgen, TheManualsFallBackWorksWithTheServiceUpAndDown) {
  const std::string manual = read_file(source_path("docs/idgen.md"));
  const std::size_t start = manual.find("next_id() {");
  const std::string example = replaced(manual.substr(start, manual.find("```", start) - start),
                                       "9418", std::to_string(port.number()));
  const auto next_id = [&] {
    return execute({"bash", "-c",
                    fmt::format("mariadb() {{ command mariadb --no-defaults -uroot -S {} \"$@\"; "
                                "}}\n{}next_id 2>/dev/null",
                                database.root().socket, example)},
                   {{"no_proxy", "*"}})
        .output;
  };
  EXPECT_EQ(next_id(), "1\n");
  database.sql()("INSERT INTO idpot (id) VALUES (50)");
  EXPECT_EQ(next_id(), "");
  database.sql()("DELETE FROM idpot WHERE id = 50");
  service.reset();
  EXPECT_EQ(next_id(), "2\n");
}

}  // namespace
}  // namespace weeklyd::test
