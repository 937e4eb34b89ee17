#pragma once

#include "db/connection.h"
#include "db/rows.h"

namespace weeklyd::store {

/// The rows of one queue that its destination refused, kept on the queue's server.
/// Borrows `connection`.
class DeadLetters {
 public:
  struct Refused {
    db::Rows row;
    unsigned code;
    std::string reason;
  };

  DeadLetters(db::Connection& connection, std::string pipeline, std::string queue_table);

  /// Throws unless add() has tables to write to; creates them if need be.
  void prepare();

  /// Commits all the letters or none. A row that is already there replaces its earlier letter, so
  /// that delivering a batch again makes no duplicates.
  void add(std::span<const Refused> letters);

  std::uint64_t count();

 private:
  db::Connection& connection_;
  std::string pipeline_;
  std::string queue_table_;
};

}  // namespace weeklyd::store
