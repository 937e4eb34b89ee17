#pragma once

#include <boost/core/noncopyable.hpp>

#include "mysql/client/connection.h"

/// Who may deliver from a queue.
namespace weeklyd::mysql {

/// The named lock that makes one session the only consumer of a queue table. It belongs to the
/// session of `connection`, which must outlive this object, and goes when that session does.
class Lock {
 public:
  Lock(Connection& connection, const std::string& table);

  /// Takes the lock, waiting up to `patience` for its holder. Returns whether it is ours.
  bool acquire(std::chrono::seconds patience);
  void release();

  /// Asks the server whether it is still ours.
  bool confirm();
  /// Whether any session holds it.
  bool in_use();
  /// Whether somebody has a Claim to it.
  bool claimed();

 private:
  friend class Claim;

  Connection& connection_;
  std::string name_;  ///< As an SQL literal, like the next.
  std::string claim_name_;
  bool held_ = false;
};

/// Asks a Lock's holder to step aside, for as long as this exists. It is a second named lock, so it
/// ends with a process that dies; before MySQL 5.7 that takes a session of its own.
class Claim : boost::noncopyable {
 public:
  Claim(const Lock& lock, const config::Server& server, const Connection::Options& options);
  ~Claim();

  /// Call it before each wait for the Lock.
  void renew();

 private:
  Connection connection_;
  std::string name_;
};

/// The mark that pauses one queue, kept on the queue's server. Borrows `connection`.
class PauseMark {
 public:
  PauseMark(Connection& connection, const std::string& queue_table);

  /// The time since the last set(); empty if the queue is not paused.
  std::optional<Duration> age();
  void set();
  /// Returns whether there was a mark.
  bool clear();

 private:
  Connection& connection_;
  std::string queue_table_;  ///< As an SQL literal.
};

}  // namespace weeklyd::mysql
