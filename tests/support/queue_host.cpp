#include "support/queue_host.h"

#include <random>

#include "core/system.h"

namespace weeklyd::test {
namespace {

/// "[user[:password]@]host:port".
Login parse_login(std::string text) {
  Login login;
  if (const std::size_t at = text.rfind('@'); at != std::string::npos) {
    const std::string account = text.substr(0, at);
    const std::size_t colon = account.find(':');
    login.user = account.substr(0, colon);
    if (colon != std::string::npos) login.password = account.substr(colon + 1);
    text.erase(0, at + 1);
  }
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos) throw std::runtime_error("WEEKLYD_TEST_Q4M needs host:port");
  login.host = text.substr(0, colon);
  login.port = std::stoi(text.substr(colon + 1));
  return login;
}

}  // namespace

bool has_real_q4m() {
  return !(environment("WEEKLYD_TEST_Q4M") + environment("WEEKLYD_TEST_Q4M_MYSQLD")).empty();
}

QueueHost::QueueHost(Engine engine, const Lines& server_options) : engine_(engine) {
  const std::string real = environment("WEEKLYD_TEST_Q4M");
  if (engine == Engine::Q4m && !real.empty()) {
    login_ = parse_login(real);
    session_ = std::make_unique<Sql>(login_);
    login_.database = fmt::format("weeklyd_test_{:08x}", std::random_device()());
    sql()(
        "CREATE DATABASE {0} CHARSET utf8; USE {0};"
        "SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION'",
        login_.database);
    if (!sql()("SHOW CHARSET LIKE 'utf8mb4'").empty())
      sql()("ALTER DATABASE {} CHARSET utf8mb4", login_.database);
    return;
  }
  if (engine == Engine::Q4m && has_real_q4m()) {
    Lines options = server_options;
    options.insert(options.end(),
                   {"--plugin-load=libqueue_engine.so", "--queue-use-concurrent-compaction=1",
                    "--queue-concurrent-compaction-interval=65536"});
    server_ = std::make_unique<Server>(environment("WEEKLYD_TEST_Q4M_MYSQLD"), options);
    for (const char* function : {"queue_wait", "queue_abort", "queue_end"}) {
      sql()("CREATE FUNCTION {} RETURNS INT SONAME 'libqueue_engine.so'", function);
    }
  } else if (engine == Engine::Q4m) {
    stand_in_ = true;
    server_ = std::make_unique<Server>(Server::kMariaDb,
                                       Lines{"--transaction-isolation=READ-UNCOMMITTED"});
    sql().load(read_file(source_path("tests/support/stand_in.sql")));
  } else {
    server_ = std::make_unique<Server>(Server::queue_program(), server_options);
  }
  login_ = server_->user();
}

QueueHost::~QueueHost() {
  try {
    if (!server_) Sql{login_}("DROP DATABASE {}", login_.database);
  } catch (const SqlError& error) {
    fmt::print(stderr, "database {} is left behind: {}\n", login_.database, error.what());
  }
}

void QueueHost::create(const std::string& table, const std::string& columns) {
  if (is_stand_in()) {
    sql()("SET group_concat_max_len = 1000000; CALL stand_in_create('{}', '{}')", table,
          replaced(columns, "'", "''"));
  } else if (engine_ == Engine::Q4m) {
    sql()("CREATE TABLE `{}` ({}) ENGINE = QUEUE", table, columns);
  } else {
    sql()("CREATE TABLE `{}` ({}, queue_id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY)", table,
          columns);
  }
}

void QueueHost::create_from(const std::string& folder, const std::string& diary_queue) {
  load(replaced(read_file(source_path(folder) /
                          (engine_ == Engine::Q4m ? "queue_q4m.sql" : "queue_innodb.sql")),
                "diary_queue", diary_queue));
}

void QueueHost::load(const std::string& script) {
  if (!is_stand_in()) return sql().load(script);
  constexpr std::string_view kCreate = "CREATE TABLE IF NOT EXISTS ";
  for (std::size_t at = script.find(kCreate); at != std::string::npos;
       at = script.find(kCreate, at)) {
    at += kCreate.size();
    const std::size_t columns = script.find(" (\n", at) + 2;
    create(script.substr(at, columns - 2 - at),
           script.substr(columns, script.find(") ENGINE", at) - columns));
  }
}

void QueueHost::alter(const std::string& table, const std::string& change) {
  if (is_stand_in()) {
    sql()("ALTER TABLE `{0}__rows` {1}; CALL stand_in_refresh('{0}')", table, change);
  } else {
    sql()("ALTER TABLE `{}` {}", table, change);
  }
}

long QueueHost::depth(const std::string& table) {
  return sql().count(fmt::format("`{}{}`", table, is_stand_in() ? "__rows" : ""));
}

long QueueHost::dead_letters() {
  return sql()("SHOW TABLES LIKE 'weeklyd_dead_letters'").empty()
             ? 0
             : sql().count("weeklyd_dead_letters");
}

}  // namespace weeklyd::test
