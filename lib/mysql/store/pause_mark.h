#pragma once

#include "mysql/client/connection.h"

namespace weeklyd::mysql {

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
