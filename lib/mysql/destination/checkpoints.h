#pragma once

#include "mysql/client/connection.h"
#include "mysql/destination/checkpoint.h"
#include "mysql/destination/dump_detector.h"

namespace weeklyd::mysql {

/// The checkpoints for one destination table. Borrows `connection`.
class Checkpoints {
 public:
  Checkpoints(Connection& connection, const std::string& table);

  /// As DumpDetector::unsettled(). It must have passed before anything else is called.
  std::optional<std::string> unsettled(DumpDetector::Passed& passed) {
    return guard_.unsettled(passed);
  }

  std::optional<Checkpoint> read(const std::string& identity) { return read(identity, table_); }
  /// Under the name that the destination `table` had at the time.
  std::optional<Checkpoint> read(const std::string& identity, const std::string& table);
  /// The table under which `identity` has its checkpoint: ours if it is there, else the one that
  /// has come furthest.
  std::optional<std::string> table_of(const std::string& identity);
  /// Moves the checkpoint of `identity` from the `former` table to ours.
  void take_over(const std::string& identity, const std::string& former);

  /// Within a transaction that has written its rows, starts to replace `expected` by `next`.
  void start_swap(const std::string& identity, const std::optional<Checkpoint>& expected,
                  const Checkpoint& next);
  /// Throws Outdated if the checkpoint was another, or a table has been made anew since
  /// unsettled() let it pass.
  void finish_swap();

 private:
  Connection& connection_;
  std::string table_;
  DumpDetector guard_;
};

}  // namespace weeklyd::mysql
