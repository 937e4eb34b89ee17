#pragma once

#include "db/rows.h"
#include "weekly/mapping.h"

namespace weeklyd::weekly {

/// Turns rows into the SQL that applies them to the destination, in their order. It neither sorts
/// nor merges rows: only the server knows which keys its collation makes equal.
class Statements {
 public:
  /// `mapping` must have no errors. `zone` is how far the session's clock is ahead of UTC.
  Statements(Mapping mapping, std::chrono::minutes zone);

  /// Why the row must not be sent, if it would be stored changed or could not be found again.
  /// The text holds no value of the row.
  [[nodiscard]] std::optional<std::string> objection(db::Rows rows, std::size_t row) const;

  /// Appends statements, each ending in ';', for as many of the first `rows` as keep `sql` within
  /// `limit` bytes. Returns how many that is.
  std::size_t append(std::string& sql, db::Rows rows, std::size_t limit) const;

  /// A query that finds the destination's row with this key, if nothing shows which of the two is
  /// newer: there is no version, or it is the same. The row must have no objection().
  [[nodiscard]] std::string find_rival(db::Rows rows, std::size_t row) const;

  [[nodiscard]] bool deletes(db::Rows rows, std::size_t row) const;
  [[nodiscard]] bool same_key(db::Rows rows, std::size_t a, std::size_t b) const;
  [[nodiscard]] const Mapping& mapping() const { return mapping_; }

 private:
  void append_values(std::string& sql, db::Rows rows, std::size_t row) const;
  /// `version_test` is a format for the start of a test of the version column, in brackets.
  void append_key_match(std::string& sql, db::Rows rows, std::size_t row,
                        std::string_view version_test) const;

  Mapping mapping_;
  std::chrono::minutes zone_;
  std::vector<bool> checked_;  ///< Per copy: whether a value might be changed silently.
  std::string insert_start_;
  std::string row_end_;
  std::string insert_end_;
  std::string delete_start_;
};

}  // namespace weeklyd::weekly
