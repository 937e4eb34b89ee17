#pragma once

#include "core/rows.h"
#include "deliver/interfaces/writer.h"
#include "mysql/destination/mapping.h"
#include "mysql/destination/value_sql.h"

namespace weeklyd::mysql {

/// Turns rows into the SQL that applies them to the destination, in their order. It neither sorts
/// nor merges rows: only the server knows which keys its collation makes equal.
class Statements {
 public:
  /// `mapping` must have no errors. `zone` is how far the session's clock is ahead of UTC.
  Statements(Mapping mapping, std::chrono::minutes zone);

  /// The same, for a row whose key the source, too, takes for the one that is there.
  [[nodiscard]] Statements trusting_collation() const;

  /// Why the row must not be sent, if it would be stored changed or could not be found again.
  /// The text holds no value of the row.
  [[nodiscard]] std::optional<std::string> objection(Rows rows, std::size_t row) const;

  /// Appends statements, each ending in ';', for as many of the first `rows` as keep `sql` within
  /// `limit` bytes. Returns how many that is.
  std::size_t append(std::string& sql, Rows rows, std::size_t limit,
                     ValueSql::Use use = ValueSql::Use::Write) const;

  /// The upsert of one row, with a '?' for each of order(). Empty if a value needs a guard.
  [[nodiscard]] std::optional<std::string> with_placeholders() const;
  /// The copies, as the INSERT lists them.
  [[nodiscard]] std::span<const std::size_t> order() const { return order_; }

  /// One statement of each kind that append() makes, for rehearse().
  [[nodiscard]] std::vector<std::string> samples() const;

  /// A query that finds the destination's row with this key, if it is of that `kind`. The row must
  /// have no objection().
  [[nodiscard]] std::string find_rival(Rows rows, std::size_t row, deliver::Rival kind) const;
  /// A query that locks the destination's row with this key. It gives a value for each copy that
  /// merges_keys(), in the source's character set.
  [[nodiscard]] std::string find_spelling(Rows rows, std::size_t row) const;

  [[nodiscard]] bool deletes(Rows rows, std::size_t row) const;
  [[nodiscard]] bool same_key(Rows a, Rows b) const;
  [[nodiscard]] const Mapping& mapping() const { return mapping_; }

 private:
  /// How one copy's values are kept from being changed.
  struct Care {
    bool checked = false;  ///< Here, by silent_change().
    /// By the destination, in the INSERT. Only it knows how its members are really spelt.
    bool member_guard = false;
  };

  /// With `value` for each column, and no ';'.
  [[nodiscard]] std::string upsert_of(const std::string& value) const;
  void append_values(std::string& sql, Rows row, ValueSql& values) const;
  void append_deletion(std::string& sql, Rows row, ValueSql& values) const;
  [[nodiscard]] std::string key_match(Rows row, ValueSql& values) const;

  Mapping mapping_;
  std::chrono::minutes zone_;
  std::vector<Care> care_;  ///< Per copy.
  std::vector<std::size_t> order_;
  std::string insert_start_;
  std::string row_end_;
  std::string insert_end_;
  std::string delete_start_;
};

}  // namespace weeklyd::mysql
