#include <gmock/gmock.h>

#include <cstdlib>

#include "config/load.h"
#include "core/units.h"
#include "support/system.h"

namespace weeklyd::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kClean = R"(servers:
  queue:
    socket: /run/mysqld/mysqld.sock
    user: weeklyd
    database: diary
  weekly:
    host: weekly1.example.com
    user: weeklyd
    password: hunter2
    database: weekly
pipelines:
  diary:
    from:
      - {server: queue, table: diary_queue}
    to: {server: weekly, table: weekly_diary}
)";

class Config : public ::testing::Test {
 protected:
  config::Config load(const std::string& text) {
    write_file(folder / "w.yaml", text);
    return config::load(folder / "w.yaml");
  }

  config::Server weekly_with(std::string_view part, std::string_view with) {
    return load(replaced(kClean, part, with)).servers.at(1);
  }

  std::string complaint(const std::string& text) {
    try {
      load(text);
    } catch (const config::Error& error) {
      return error.what();
    }
    return "no complaint";
  }

  TempDir folder;
};

TEST_F(Config, DefaultsAreSafe) {
  const config::Config config = load(kClean);
  EXPECT_EQ(config.servers[1].addresses[0].tls, config::Tls::Verify);
  EXPECT_EQ(config.servers[1].addresses[0].label(), "weekly1.example.com:3306");
  EXPECT_EQ(config.servers[1].timeout, 30s);
  EXPECT_EQ(config.metrics.value_or(config::Address()).label(), "127.0.0.1:9417");
}

TEST_F(Config, TlsIsOffByDefaultOnlyOnThisMachine) {
  std::string seen;
  for (const auto& address :
       weekly_with("weekly1.example.com",
                   "[localhost, '127.0.0.2:1', '[::1]:2', 127.example.com, '2001:db8::1']")
           .addresses) {
    seen += address.label() + (address.tls == config::Tls::Verify ? " tls; " : "; ");
  }
  EXPECT_EQ(
      seen,
      "localhost:3306; 127.0.0.2:1; [::1]:2; 127.example.com:3306 tls; [2001:db8::1]:3306 tls; ");
}

TEST_F(Config, FilesAsPeopleSaveThemReadAlike) {
  const auto clean = load(kClean).pipelines;
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string(kClean)) utf16 += {c, '\0'};
  for (const std::string& text :
       {"\ufeff" + replaced(kClean, "\n", "\r\n"), replaced(kClean, "\n", "  \n\n"), utf16,
        replaced(kClean, "\n", "\r"), std::string("# \x93\xfa\x8b\x4c\n---\n") + kClean + "---\n",
        replaced(kClean, "    from:\n      -", "    from:")}) {
    EXPECT_TRUE(load(text).pipelines == clean) << text;
  }
}

TEST_F(Config, NumbersAreDecimalAndPasswordsAreText) {
  EXPECT_EQ(weekly_with("password: hunter2", "port: 010").addresses[0].port, 10);
  EXPECT_EQ(weekly_with("hunter2", "007").password, "007");
}

TEST_F(Config, APasswordFileIsACredentialIfThereIsOneElseBesideTheFile) {
  const TempDir credentials;
  write_file(folder / "pw", "\ufeff beside \r\n");
  setenv("CREDENTIALS_DIRECTORY", credentials.path().c_str(), 1);
  EXPECT_EQ(weekly_with("password: hunter2", "password_file: pw").password, " beside ");
  write_file(credentials / "pw", "credential\n");
  EXPECT_EQ(weekly_with("password: hunter2", "password_file: pw").password, "credential");
  unsetenv("CREDENTIALS_DIRECTORY");
}

TEST_F(Config, AnOptionFileGivesTheAddressTheLoginAndTheTlsFilesAndNothingElse) {
  write_file(folder / "ca.pem", "x");
  write_file(
      folder / "my.cnf",
      "\ufeff# mine\r\n[mysqld]\r\nuser=mysql\r\n!includedir /etc/mysql\r\n[Client]\r\n"
      "host = db.example.com  # the primary\r\nport=3307\r\nuser=ann\r\n; user=bob\r\n"
      "password = \"a#b\\\\c\\\"d\\q \" # "
      "quoted\r\nloose_SSL_ca=ca.pem\r\nssl-mode=DISABLED\r\nskip-ssl\r\n"
      "ssl-verify-server-cert=0\r\ninit-command=DROP TABLE t\r\n[mysqldump]\r\nuser=dump\r\n");
  const std::string from = "host: weekly1.example.com\n    user: weeklyd\n    password: hunter2";
  const config::Server server = weekly_with(from, "option_file: my.cnf");
  EXPECT_TRUE(
      server ==
      (config::Server{
          .name = "weekly",
          .addresses = {{.host = "db.example.com", .port = 3307, .tls = config::Tls::Verify}},
          .user = "ann",
          .password = "a#b\\c\"d\\q ",
          .database = "weekly",
          .tls_ca = folder / "ca.pem",
          .files = server.files}));
  const config::Server mixed = weekly_with("password: hunter2", "option_file: my.cnf");
  EXPECT_EQ(mixed.addresses.at(0).label() + ' ' + mixed.user, "weekly1.example.com:3307 weeklyd");

  write_file(folder / "my.cnf", "[client]\nhost=localhost\nsocket=/s\n");
  EXPECT_EQ(weekly_with("host: weekly1.example.com", "option_file: my.cnf").addresses.at(0).label(),
            "/s");
  EXPECT_THAT(complaint(replaced(kClean, from, "option_file: my.cnf")), HasSubstr("has 'user'"));
}

TEST_F(Config, SecretsAreReadFromTheEnvironmentButNotOffline) {
  setenv("WEEKLY_PASSWORD", "hunter3", 1);
  EXPECT_EQ(weekly_with("password: hunter2", "password_env: WEEKLY_PASSWORD").password, "hunter3");
  unsetenv("WEEKLY_PASSWORD");
  for (const char* secret : {"password_env: WEEKLY_PASSWORD", "password_file: none",
                             "option_file: none", "tls_cert: none\n    tls_key: none"}) {
    EXPECT_NE(complaint(replaced(kClean, "password: hunter2", secret)), "no complaint");
    EXPECT_EQ(config::load(folder / "w.yaml", config::Use::Offline).servers.size(), 2);
  }
}

TEST_F(Config, EachMistakeIsNamedWithItsLine) {
  struct Mistake {
    const char* part;
    const char* with;
    const char* message;
  };
  const std::vector<Mistake> mistakes = {
      {"password:", "pasword:",
       "w.yaml:9: servers.weekly: unknown key 'pasword'; did you mean 'password'?"},
      {"pipelines:", "Pipelines:", ":11: unknown key 'Pipelines'; did you mean 'pipelines'?"},
      {"password: hunter2", "user: again", ":9: servers.weekly: key 'user' is repeated"},
      {"password: hunter2", "password:", ":9: servers.weekly.password: has no value"},
      {"database: diary", "database: ''", ":5: servers.queue.database: has no value"},
      {"    database: diary\n", "", ":2: servers.queue: key 'database' is missing"},
      {"password: hunter2", "port: 33o6", ":9: servers.weekly.port: '33o6' is not a whole number"},
      {"password: hunter2", "port: 70000", "from 1 to 65535"},
      {"password: hunter2", "timeout: 30", "'30' is not a duration"},
      {"password: hunter2", "timeout: 5ms", "must be from 1s"},
      {"password: hunter2", "tls: true", "write 'verify'"},
      {"password: hunter2", "tls: verfy", "did you mean 'verify'?"},
      {"password: hunter2", "tls: verify_ca", "needs 'tls_ca'"},
      {"password: hunter2", "tls_cert: w.yaml", "needs both 'tls_cert' and 'tls_key'"},
      {"password: hunter2", "password_env: $hunter2", "with no '$'"},
      {"password: hunter2", "password_env: hunter2", "the variable is not set"},
      {"password: hunter2", "socket: /s", ":7: servers.weekly.host: cannot be used with 'socket'"},
      {"password: hunter2", "password_file: none", ":9: servers.weekly.password_file: cannot read"},
      {"password: hunter2", "password: !hunter2", "needs quotes"},
      {"password: hunter2", "password: \"\\hunter2\"", ":9: not valid YAML"},
      {"password: hunter2", "password:hunter2: x", ":9: servers.weekly: write 'key: value'"},
      {"password: hunter2", "<<: {port: 1}", "'<<' is not supported"},
      {"weekly1.example.com", "a, b", "several go in a list"},
      {"weekly1.example.com", "[a, a]", "is repeated"},
      {"weekly1.example.com", "&loop [*loop]", "must be a single value"},
      {"    to:", "\u3000to:", ":15: this line has a full-width"},
      {"    to:", "\tto:", ":15: this line is indented with a tab"},
      {"    to:", "\u00a0\u00a0\u00a0\u00a0to:", ":15: this line has a no-break space"},
      {"    user:", "  \u00a0\u00a0user:", "a no-break space"},
      {"server: weekly,", "server: weakly,",
       ":15: pipelines.diary.to.server: 'weakly' is not one of queue, weekly; did you mean "
       "'weekly'?"},
      {"server: weekly, table: weekly_diary", "server: queue, table: diary_queue",
       "own destination"},
      {"    to:", "      - {server: queue, table: diary_queue}\n    to:",
       ":15: pipelines.diary.from: queue/diary_queue already feeds"},
      {"    to:", "      - {server: queue, table: b}\n    delete_when: d\n    to:",
       "several queues"},
      {"table: diary_queue}", "table: diary_queue, ids: producers}", "did you mean 'producer'?"},
      {"weekly_diary}", "a, where: id < RAND()}",
       ":15: pipelines.diary.to.where: must come from the row alone"},
      {"weekly_diary}", "a, set: {b: 1; DO 2}}",
       ":15: pipelines.diary.to.set.b: must be one expression"},
      {"weekly_diary}", "a, set: {b: IF(c, 1, 2)}}", "needs double quotes"},
      {"weekly_diary}", "a, set: {b: (SELECT MAX(b) FROM a)}}", "which this pipeline writes"},
      {"    to:", "    where: a\n    to:", "belongs under 'to'"},
      {"{server: weekly, table: weekly_diary}",
       "[{server: weekly, table: a}, {server: queue, table: b}]", "must be on one server"},
      {"{server: weekly, table: weekly_diary}",
       "[{server: weekly, table: a}, {server: weekly, table: a}]", "a is repeated"},
      {"pipelines:", "metrics: 9417\npipelines:", "must be an IP address and a port"},
      {"    to:", "    journal: maybe\n    to:", "must be 'off', or limits"},
      {"    to:", "    journal: {max_size: 4}\n    to:", "'4' is not a size"},
      {"pipelines:", "---\npipelines:", "second YAML document"},
  };
  for (const auto& [part, with, message] : mistakes) {
    const std::string said = complaint(replaced(kClean, part, with));
    EXPECT_THAT(said, HasSubstr(message));
    EXPECT_THAT(said, Not(HasSubstr("hunter2")));
  }
  EXPECT_THAT(complaint("# nothing\n"), HasSubstr("the file is empty"));
  EXPECT_THAT(complaint(std::string(kMiB + 1, '#')), HasSubstr("over the limit of 1 MiB"));
  EXPECT_THAT(complaint(std::string(100'000, '[')), HasSubstr("not valid YAML"));
}

TEST_F(Config, TheSampleLoads) {
  for (const char* name : {"queue.password", "weekly.password"}) write_file(folder / name, "x");
  EXPECT_EQ(load(read_file(source_path("conf/weeklyd.yaml"))).pipelines.at(0).name, "diary");
  EXPECT_EQ(load(read_file(source_path("conf/comments.yaml"))).pipelines.size(), 3);
}

TEST_F(Config, EveryKeyIsDocumented) {
  const std::string manual =
      read_file(source_path("docs/configuration.md")) + read_file(source_path("docs/shaping.md"));
  for (const char* sibling :
       {"pipelines:", "password:", "from:", "table: diary_queue", "table: weekly_diary"}) {
    // The complaint about an unknown key lists the valid ones.
    const std::string said = complaint(replaced(kClean, sibling, "x" + std::string(sibling)));
    const std::size_t list = said.find("valid here: ");
    ASSERT_NE(list, std::string::npos) << said;
    std::istringstream keys(replaced(said.substr(list + 12), ")", ","));
    for (std::string key; keys >> key;)
      EXPECT_THAT(manual, HasSubstr('`' + replaced(key, ",", "`")));
  }
}

TEST(Sizes, ALetterAloneMeansWhatItDoesInMyCnf) {
  EXPECT_EQ(parse_size("4G"), 4ULL << 30U);
  EXPECT_EQ(parse_size("512 m"), 512 * kMiB);
  EXPECT_EQ(parse_size("4gb"), 4'000'000'000);
  EXPECT_EQ(parse_size("1_024KiB"), kMiB);
  for (const char* bad : {"4", "G", "4G1M", "4 gigs", "-1G"})
    EXPECT_EQ(parse_size(bad), std::nullopt);
}

TEST_F(Config, ValuesReadAsPeopleTypeThem) {
  const auto metrics = [&](const std::string& value) {
    const auto address = load(kClean + ("metrics: " + value)).metrics;
    return address ? address->label() : "none";
  };
  EXPECT_EQ(metrics("':9417'"), "0.0.0.0:9417");
  EXPECT_EQ(metrics("'[::]:9417'"), "[::]:9417");
  EXPECT_EQ(metrics("false"), "none");
  const auto pipeline =
      load(std::string(kClean) + "    max_rows_per_second: 5_000\n    journal: No").pipelines.at(0);
  EXPECT_EQ(pipeline.max_rows_per_second, 5000);
  EXPECT_FALSE(pipeline.journal);
  EXPECT_THAT(complaint(replaced(kClean, "password:", "colour:")),
              HasSubstr("unknown key 'colour' (valid here: "));
}

TEST(Durations, NeedAUnit) {
  EXPECT_EQ(parse_duration("100ms"), 100ms);
  EXPECT_EQ(parse_duration("1.5 s"), 1500ms);
  EXPECT_EQ(parse_duration("7d"), 168h);
  EXPECT_EQ(parse_duration("1h30m"), 90min);
  EXPECT_EQ(parse_duration("1 Hour 30 minutes"), 90min);
  EXPECT_EQ(parse_duration("2 days"), parse_duration("48H"));
  EXPECT_EQ(parse_duration("1w"), 168h);
  EXPECT_EQ(parse_duration("1_500ms"), 1500ms);
  for (const char* bad : {"", "5", "s", "-1s", "1e3s", "1..5s", "5M", "1h30", "30m1h", "1h1h",
                          "_1s", "1 month", "99999999999d"}) {
    EXPECT_EQ(parse_duration(bad), std::nullopt) << bad;
  }
}

}  // namespace
}  // namespace weeklyd::test
