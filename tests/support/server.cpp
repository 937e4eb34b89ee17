#include "support/server.h"

#include <unistd.h>

#include <csignal>

#include "core/system.h"
#include "core/text.h"

namespace weeklyd::test {
namespace {

std::string program_from(const char* variable) {
  return environment(variable).empty() ? Server::kMariaDb : environment(variable);
}

/// Small files, so that a copy of a blank data directory is quick.
Lines common_options(const fs::path& data) {
  Lines options = {"--no-defaults", "--datadir=" + data.string(), "--loose-innodb-log-file-size=8M",
                   "--loose-innodb-redo-log-capacity=16M"};
  if (geteuid() == 0) options.emplace_back("--user=root");
  return options;
}

/// An initialised data directory, made once per server program.
fs::path blank_data(const std::string& program) {
  const std::string version = execute({program, "--version"}).output;
  fs::path blank = fs::path(WEEKLYD_BINARY_DIR) / "blank-servers" / md5(version);
  if (exists(blank)) return blank;

  const fs::path draft = fmt::format("{}.{}", blank.string(), getpid());
  create_directories(draft.parent_path());
  const bool mariadb = version.contains("MariaDB");
  const TempDir scratch;
  Lines command = common_options(draft);
  command.insert(command.begin(), mariadb ? "mariadb-install-db" : program);
  command.push_back("--tmpdir=" + scratch.path().string());
  command.emplace_back(mariadb ? "--auth-root-authentication-method=normal"
                               : "--initialize-insecure");
  if (mariadb) command.emplace_back("--skip-test-db");
  const Outcome outcome = execute(command);
  if (outcome.status != 0) {
    fs::remove_all(draft);
    throw std::runtime_error("cannot initialise a server: " + outcome.output);
  }
  fs::remove(draft / "auto.cnf");  // Each copy must get a server UUID of its own.
  std::error_code another_test_was_first;
  fs::rename(draft, blank, another_test_was_first);
  fs::remove_all(draft);
  return blank;
}

}  // namespace

std::string Server::destination_program() { return program_from("WEEKLYD_TEST_MYSQLD"); }

std::string Server::queue_program() { return program_from("WEEKLYD_TEST_QUEUE_MYSQLD"); }

Server::Server(std::string program, Lines options)
    : program_(std::move(program)), options_(std::move(options)) {
  start_blank();
}

std::string Server::mysql_program(std::string_view version) {
  return fmt::format("{}/mysql-{}/bin/mysqld", WEEKLYD_BINARY_DIR, version);
}

bool Server::become(std::string_view version) {
  const fs::path program = mysql_program(version);
  if (!exists(program)) return false;
  kill();
  fs::remove_all(data());
  program_ = program;
  start_blank();
  return true;
}

void Server::start_blank() {
  fs::copy(blank_data(program_), data(), fs::copy_options::recursive);
  start();
  sql()("CREATE USER weeklyd IDENTIFIED BY '{}'; GRANT ALL ON diary.* TO weeklyd", kPassword);
  sql()("CREATE USER copier IDENTIFIED BY 'x'; GRANT REPLICATION SLAVE ON *.* TO copier");
}

void Server::start() {
  Lines command = common_options(data());
  command.insert(command.begin(), program_);
  command.insert(
      command.end(),
      {"--bind-address=127.0.0.1", fmt::format("--port={}", port()), "--socket=" + root().socket,
       "--tmpdir=" + folder_.path().string(), "--skip-name-resolve", "--loose-mysqlx=OFF",
       "--performance-schema=OFF", "--innodb-use-native-aio=0", "--max-connections=400",
       "--max-connect-errors=1000000", "--loose-log-bin-trust-function-creators"});
  // conda-forge's MySQL 5.7 does not find its messages by itself.
  if (const fs::path messages = fs::path(program_).parent_path() / "../share/mysql";
      exists(messages / "english"))
    command.push_back("--lc-messages-dir=" + messages.string());
  command.insert(command.end(), options_.begin(), options_.end());
  process_ = std::make_unique<Process>(command, folder_ / "log");

  Login login = root();
  login.database.clear();
  const bool started = eventually(
      [&] {
        try {
          session_ = std::make_unique<Sql>(login);
          if (sql()("SHOW DATABASES LIKE 'diary'").empty())
            sql()("CREATE DATABASE diary CHARSET utf8mb4");
          sql()("USE diary");  // A node of a cluster refuses this until it has joined.
          return true;
        } catch (const SqlError&) {
          return !process_->running();
        }
      },
      120s);
  if (!started || !process_->running())
    throw std::runtime_error("no server: " + process_->output());
}

void Server::restart(const Lines& options) {
  sql()("FLUSH ENGINE LOGS");  // MySQL would look for its last commits in a binary log of the new
                               // name.
  kill();
  add_options(options);
  start();
}

void Server::replicate_from(Server& primary) {
  const bool is_new = has_new_words();
  const std::string status = replaced(primary.sql()("SHOW BINARY LOGS").back(), "|", " ");
  sql()(
      "CHANGE {0} TO {1}_HOST = '127.0.0.1', {1}_PORT = {2}, {1}_USER = 'copier', {1}_PASSWORD = "
      "'x',"
      " {1}_CONNECT_RETRY = 1, {1}_LOG_FILE = '{3}', {1}_LOG_POS = {4}{5}",
      is_new ? "REPLICATION SOURCE" : "MASTER", is_new ? "SOURCE" : "MASTER", primary.port(),
      status.substr(0, status.find(' ')), std::stol(status.substr(status.find(' '))),
      is_new ? ", GET_SOURCE_PUBLIC_KEY = 1" : "");
  replication("START");
}

void Server::replication(std::string_view verb, std::string_view more) {
  sql()("{} {} {}", verb, has_new_words() ? "REPLICA" : "SLAVE", more);
}

void Server::copy_data(const fs::path& backup) {
  freeze();
  fs::copy(data(), backup, fs::copy_options::recursive);
  thaw();
}

void Server::replace_data(const fs::path& backup) {
  kill();
  fs::remove_all(data());
  fs::copy(backup, data(), fs::copy_options::recursive);
  start();
}

void Server::dump(const fs::path& file) const {
  const Outcome outcome = execute({"mariadb-dump", "--no-defaults", "-uroot", "-S", root().socket,
                                   "--single-transaction", "--default-character-set=utf8mb4",
                                   "--result-file", file, "diary"});
  if (outcome.status != 0) throw std::runtime_error("cannot dump: " + outcome.output);
}

Outcome Server::load_dump(const fs::path& file) const {
  return execute(
      {"sh", "-c", R"(mariadb --no-defaults -uroot -S "$0" diary <"$1")", root().socket, file});
}

SmallDisk& Server::move_to_small_disk(std::size_t bytes) {
  kill();
  const fs::path before = data();
  disk_ = std::make_unique<SmallDisk>(bytes);
  fs::copy(before, data(), fs::copy_options::recursive);
  start();
  return *disk_;
}

void Server::restart_cleanly(const Lines& options) {
  process_->signal(SIGTERM);
  process_->wait();
  add_options(options);
  start();
}

void Server::freeze() { process_->freeze(); }

void Server::thaw() { process_->signal(SIGCONT); }

Login Server::root() const { return {.database = "diary", .socket = folder_ / "socket"}; }

Login Server::user() const {
  return {.port = port(), .user = "weeklyd", .password = kPassword, .database = "diary"};
}

Lines make_certificate(const TempDir& folder, const std::string& name) {
  for (const Lines& command : {Lines{"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes",
                                     "-subj", "/CN=test", "-addext", "subjectAltName=" + name,
                                     "-keyout", folder / "key.pem", "-out", folder / "ca.pem"},
                               Lines{"openssl", "rsa", "-traditional", "-in", folder / "key.pem",
                                     "-out", folder / "rsa.pem"}}) {
    if (const Outcome outcome = execute(command); outcome.status != 0)
      throw std::runtime_error(outcome.output);
  }
  return {"--ssl-cert=" + (folder / "ca.pem").string(),
          "--ssl-key=" + (folder / "rsa.pem").string()};
}

}  // namespace weeklyd::test
