#pragma once

#include "db/connection.h"

namespace weeklyd::queue {

/// The named lock that makes one session the only consumer of a queue table. It belongs to the
/// session of `connection`, which must outlive this object, and goes when that session does.
class Lock {
 public:
  Lock(db::Connection& connection, const std::string& table);

  /// Takes the lock, waiting up to `patience` for its holder. Returns whether it is ours.
  bool acquire(std::chrono::seconds patience);

  /// Asks the server, and throws unless the lock is still ours.
  void confirm();

  [[nodiscard]] bool held() const { return held_; }

 private:
  db::Connection& connection_;
  std::string name_;  ///< As an SQL literal.
  bool held_ = false;
};

}  // namespace weeklyd::queue
