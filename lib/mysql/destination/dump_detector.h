#pragma once

#include "mysql/client/connection.h"

namespace weeklyd::mysql {

constexpr const char* kCheckpointTable = "zz_weeklyd_checkpoints";

/// Keeps writers out of an operator's restore. A row written between a dump's CREATE TABLE and its
/// LOCK TABLES would make the dump fail, and one written just after its UNLOCK TABLES would miss
/// the table's triggers. A dump loads the checkpoints' table last. Borrows `connection`.
class DumpDetector {
 public:
  /// The creation time of the newest destination table, when all were last found settled.
  using Passed = std::optional<long>;

  DumpDetector(Connection& connection, std::vector<std::string> tables)
      : connection_(connection), tables_(std::move(tables)) {}

  /// Why the tables must be left alone for now, if they must; ask again after a rest. Creates the
  /// checkpoints' table once it has been missing for longer than a dump would take to put it back.
  /// `passed` is for the caller to keep across connections, so that one table is awaited only once.
  std::optional<std::string> unsettled(Passed& passed);

  /// Statements that ask when the destination tables were made, and the checkpoints' too if wanted.
  /// The transaction must hold those tables already.
  [[nodiscard]] std::string age_sql(bool of_checkpoints) const;
  /// Given a reply that includes those: throws Outdated if a table has been made anew.
  void require_settled(const std::vector<Result>& reply) const;
  /// In place of both: a condition for the server to test, which holds if a table has been made
  /// anew.
  [[nodiscard]] std::string remade_sql() const;

 private:
  /// Whether any queue has committed to these tables under the present checkpoints' table.
  bool has_checkpoint();
  void create_checkpoints();

  Connection& connection_;
  std::vector<std::string> tables_;
  long created_ = 0;  ///< When the newest of those was, as unsettled() last saw.
  /// The rests that the table has been there for. A wait for its lock is no rest.
  Duration calm_{};
  std::optional<TimePoint> last_look_;
};

}  // namespace weeklyd::mysql
