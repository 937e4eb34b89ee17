#pragma once

#include "core/rows.h"
#include "mysql/client/connection.h"
#include "mysql/client/row_counter.h"

namespace weeklyd::mysql {

/// Whether weeklyd tries a letter again by itself. It is stored as the first character of the
/// letter's digest, whose index then finds those few among any number of others.
enum class Retry : char {
  No = '.',
  FromQueue = '+',
  FromJournal = '-',  ///< Its row was refused in a rewind.
};

/// The rows of one queue that its destination refused, kept on the queue's server.
/// Borrows `connection`.
class DeadLetters {
 public:
  struct Refused {
    Rows row;
    unsigned code;
    std::string reason;
    Retry retry = Retry::No;
  };
  struct Waiting {
    std::uint64_t id;
    Retry retry;
    Duration age;
  };

  DeadLetters(Connection& connection, std::string pipeline, std::string queue_table);

  /// Throws unless add() has tables to write to; creates them if need be.
  void prepare();

  /// Commits all the letters or none, and returns their IDs. A row that is already there replaces
  /// its earlier letter, so that delivering a batch again makes no duplicates.
  std::vector<std::uint64_t> add(std::span<const Refused> letters) {
    return write(letters, "COMMIT");
  }
  /// Throws if add() would, and keeps nothing.
  void rehearse(std::span<const Refused> letters) { write(letters, "ROLLBACK"); }

  /// The letters that are still being tried again, by ID.
  std::vector<Waiting> waiting();
  /// Leaves these to the operator from now on.
  void stop_retrying(std::span<const std::uint64_t> ids);

  /// As RowCounter::count().
  std::optional<std::uint64_t> count(Duration budget);

 private:
  std::vector<std::uint64_t> write(std::span<const Refused> letters, std::string_view end);

  Connection& connection_;
  std::string pipeline_;
  std::string queue_table_;
  RowCounter counter_;
};

}  // namespace weeklyd::mysql
