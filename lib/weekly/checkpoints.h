#pragma once

#include "db/connection.h"
#include "weekly/checkpoint.h"

namespace weeklyd::weekly {

constexpr const char* kCheckpointTable = "zz_weeklyd_checkpoints";

/// The checkpoints for one destination table. It also keeps writers out of an operator's restore:
/// a row written between a dump's CREATE TABLE and its LOCK TABLES would make the dump fail,
/// and one written just after its UNLOCK TABLES would miss the table's triggers.
/// Borrows `connection`.
class Checkpoints {
 public:
  Checkpoints(db::Connection& connection, std::string table);

  /// Why the tables must be left alone for now, if they must. Creates the checkpoints' table once
  /// it has been missing for longer than a dump would take to put it back.
  std::optional<std::string> unsettled();

  std::optional<Checkpoint> read(const std::string& identity);

  /// Within a transaction that has written its rows, starts to replace `expected` by `next`.
  void start_swap(const std::string& identity, const std::optional<Checkpoint>& expected,
                  const Checkpoint& next);
  /// Throws db::Outdated if the checkpoint was another, or a table has been made anew since
  /// unsettled() let it pass.
  void finish_swap();

 private:
  /// Asks how old the tables are. The transaction must hold both already.
  [[nodiscard]] std::string age_sql() const;
  void create();

  db::Connection& connection_;
  std::string table_;
  std::string created_;  ///< When the destination table was, as unsettled() last saw.
  std::optional<TimePoint> calm_since_;
};

}  // namespace weeklyd::weekly
