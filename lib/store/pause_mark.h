#pragma once

#include "db/connection.h"

namespace weeklyd::store {

/// The mark that pauses one queue, kept on the queue's server. Borrows `connection`.
class PauseMark {
 public:
  struct Pause {
    std::string token;  ///< Differs from one `pause` to the next.
    std::chrono::seconds age;
  };

  PauseMark(db::Connection& connection, const std::string& queue_table);

  /// Empty if the queue is not paused.
  std::optional<Pause> read();
  void set();
  /// Returns whether there was a mark.
  bool clear();

 private:
  db::Connection& connection_;
  std::string queue_table_;  ///< As an SQL literal.
};

}  // namespace weeklyd::store
