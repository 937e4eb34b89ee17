#pragma once

#include "support/server.h"

namespace weeklyd::test {

enum class Engine { Q4m, InnoDb };

bool has_real_q4m();

/// A server with queue tables of one engine. For Q4M it is the server that WEEKLYD_TEST_Q4M names,
/// in a scratch database that goes with this object; or a throwaway one from
/// WEEKLYD_TEST_Q4M_MYSQLD; or else the stand-in on MariaDB.
class QueueHost {
 public:
  explicit QueueHost(Engine engine, const Lines& server_options = {});
  QueueHost(const QueueHost&) = delete;
  QueueHost& operator=(const QueueHost&) = delete;
  ~QueueHost();

  /// `columns` as in CREATE TABLE. An InnoDB table also gets its key, `queue_id`, which is last.
  void create(const std::string& table, const std::string& columns);
  /// `table` with the columns of the shipped queue.
  void create_shipped(const std::string& table = "diary_queue") { create_from("sql", table); }
  /// The queues that the source's `folder` ships for this engine.
  void create_from(const std::string& folder, const std::string& diary_queue = "diary_queue");
  /// The CREATE TABLE statements of a shipped file.
  void load(const std::string& script);
  void alter(const std::string& table, const std::string& change);

  /// With the rows that other sessions own.
  long depth(const std::string& table);
  /// 0 if there is no such table yet.
  long dead_letters();

  Sql& sql() { return server_ ? server_->sql() : *session_; }
  [[nodiscard]] const Login& login() const { return login_; }
  [[nodiscard]] bool is_stand_in() const { return stand_in_; }
  [[nodiscard]] bool has_own_server() const { return server_ != nullptr; }
  /// Only for a host that is not the user's own.
  Server& server() { return *server_; }

 private:
  Engine engine_;
  bool stand_in_ = false;
  std::unique_ptr<Server> server_;
  std::unique_ptr<Sql> session_;
  Login login_;
};

}  // namespace weeklyd::test
