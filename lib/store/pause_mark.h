#pragma once

#include "db/connection.h"

namespace weeklyd::store {

/// The mark that pauses one queue, kept on the queue's server. Borrows `connection`.
class PauseMark {
 public:
  PauseMark(db::Connection& connection, const std::string& queue_table);

  /// The time since the last set(); empty if the queue is not paused.
  std::optional<Duration> age();
  void set();
  /// Returns whether there was a mark.
  bool clear();

 private:
  db::Connection& connection_;
  std::string queue_table_;  ///< As an SQL literal.
};

}  // namespace weeklyd::store
