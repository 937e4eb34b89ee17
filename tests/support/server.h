#pragma once

#include "support/small_disk.h"
#include "support/sql.h"
#include "support/system.h"

namespace weeklyd::test {

/// A real, throwaway database server on loopback. It has a database `diary`, and a user `weeklyd`
/// with kPassword and every privilege in that database, but not the one to write through read_only.
class Server {
 public:
  static constexpr const char* kPassword = "s3cret pa$$word";

  /// The server program for each role: MariaDB, unless WEEKLYD_TEST_MYSQLD or
  /// WEEKLYD_TEST_QUEUE_MYSQLD names another.
  static std::string destination_program();
  static std::string queue_program();
  /// Where the scripts install MySQL `version`, such as 8.4.
  static std::string mysql_program(std::string_view version);
  static constexpr const char* kMariaDb = "/usr/sbin/mariadbd";

  explicit Server(std::string program = destination_program(), Lines options = {});

  /// Returns once it answers.
  void start();
  void kill() { process_.reset(); }
  /// Kills it, and starts it with `options` added.
  void restart(const Lines& options = {});
  /// For later starts. They override the options before them.
  void add_options(const Lines& options) { options_.append_range(options); }
  /// Lets a transaction write to a table with no transactions too, which recent MySQL forbids.
  void allow_mixed_engines() {
    if (!sql().is_mariadb()) restart({"--gtid-mode=OFF", "--enforce-gtid-consistency=OFF"});
  }
  /// Follows `primary`, which must keep a binary log, from where that is now.
  void replicate_from(Server& primary);
  /// `verb` is START, STOP or RESET.
  void replication(std::string_view verb, std::string_view more = "");
  /// A backup as a disk snapshot would make it, while the server runs.
  void copy_data(const fs::path& backup);
  /// Kills it, and starts it on a copy of `backup`.
  void replace_data(const fs::path& backup);
  /// A consistent dump of `diary`, by mariadb-dump.
  void dump(const fs::path& file) const;
  [[nodiscard]] Outcome load_dump(const fs::path& file) const;

  /// Restarts it with its files on a disk of `bytes`, which lives as long as it does.
  SmallDisk& move_to_small_disk(std::size_t bytes);
  /// Starts afresh as MySQL `version`, 5.7 or 8.4, on the same port. Returns false, and stays as it
  /// is, if scripts/test has not installed that.
  bool become(std::string_view version);
  /// Ends it in good order, and starts it with `options` added.
  void restart_cleanly(const Lines& options = {});

  bool is_mysql_5() { return sql().value("SELECT VERSION()").starts_with('5'); }

  /// Returns once no thread of it runs.
  void freeze();
  void thaw();

  /// A session of root's, in `diary`. It is a new one after a start.
  Sql& sql() { return *session_; }
  [[nodiscard]] Login root() const;
  [[nodiscard]] Login user() const;
  [[nodiscard]] int port() const { return port_.number(); }
  [[nodiscard]] fs::path data() const { return (disk_ ? disk_->path() : folder_.path()) / "data"; }
  [[nodiscard]] bool running() { return process_ && process_->running(); }
  [[nodiscard]] SmallDisk* small_disk() { return disk_.get(); }
  [[nodiscard]] pid_t pid() const { return process_->pid(); }

 private:
  /// MySQL 8.4 knows only the newer words for replication, and 5.7 only the older.
  bool has_new_words() { return !sql().is_mariadb() && !is_mysql_5(); }
  void start_blank();

  std::string program_;
  Lines options_;
  TempDir folder_;
  std::unique_ptr<SmallDisk> disk_;
  Port port_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<Sql> session_;
};

/// Puts a certificate for `name`, which is its own CA, in `folder` as ca.pem. Returns the options
/// with which a server presents it.
Lines make_certificate(const TempDir& folder, const std::string& name);

}  // namespace weeklyd::test
