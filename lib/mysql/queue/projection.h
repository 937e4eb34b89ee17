#pragma once

#include <memory>

#include "config/config.h"
#include "core/rows.h"
#include "core/text.h"
#include "mysql/client/connection.h"

namespace weeklyd::mysql {

/// How a queue table's columns are read so that no value changes on the way, and how a row that
/// was read is recognised again on the server. It only builds SQL.
class Projection {
 public:
  /// The columns at `instants` are DATETIMEs to be read as the TIMESTAMPs that they mean in the
  /// server's default time zone.
  /// With `short_reals`, the server shows too few digits of a FLOAT or DOUBLE to tell it exactly.
  Projection(Columns columns, std::span<const std::size_t> instants, bool short_reals);

  /// The columns as append_row() gives them.
  [[nodiscard]] const std::shared_ptr<const Columns>& columns() const { return columns_; }
  /// An expression for each column, followed by whatever else the appending functions need.
  [[nodiscard]] std::string select_list() const;
  [[nodiscard]] const std::string& expression(std::size_t column) const {
    return expressions_[column];
  }

  /// Where select_list() has `column` as it is stored.
  [[nodiscard]] std::size_t stored_at(std::size_t column) const { return stored_at_[column]; }
  /// An expression for the bytes of data in a row.
  [[nodiscard]] std::string size_expression() const;

  /// A short expression that is unlikely to be equal for two different rows.
  [[nodiscard]] std::string checksum_expression() const;

  /// An expression that is equal for two rows only if every byte and every NULL is.
  [[nodiscard]] const std::string& fingerprint_expression() const { return fingerprint_; }

  /// Appends the columns() of a row of select_list().
  void append_row(RowBuffer& rows, std::span<const Value> row) const;

  /// Appends what that expression gives for a row of select_list(): 32 hexadecimal digits.
  void append_fingerprint(std::string& fingerprints, std::span<const Value> row) const;

 private:
  std::shared_ptr<const Columns> columns_;
  std::vector<std::string> expressions_;
  std::string fingerprint_;
  /// A fingerprint is of the values as they are stored: a replica that repeats a DELETE may have
  /// another zone. So each converted column is also read as it is, after the others.
  std::vector<std::string> unconverted_;
  std::vector<std::size_t> short_reals_;  ///< The columns whose stored form is binary_real().
  std::vector<std::size_t> stored_at_;    ///< For each column, its place in select_list().
};

// How long a row has waited, by the queue server's own clock.

/// The queue server's time, as seconds since 1970 on a UTC clock and on its wall clock.
struct ServerTime {
  double utc = 0;
  double local = 0;

  static constexpr std::string_view kQuery =
      "SELECT NOW(/*!50604 6*/), CONVERT_TZ(NOW(/*!50604 6*/), '+00:00', @@global.time_zone)";
  static ServerTime from(const Record& answer);
  /// On the clock that a column of this type counts by.
  [[nodiscard]] double like(const Type& type) const {
    return type.family == Family::DateTime ? local : utc;
  }
};

/// Whether a column of this type can say when a row was queued. Numbers count seconds since 1970.
bool can_hold_enqueue_time(const Type& type);

/// The column that the configuration names for it or, by default, the one called enqueued_at.
std::optional<std::size_t> find_enqueue_column(const Columns& columns,
                                               const config::ColumnRules& rules);

/// The time in `value`, as seconds since 1970. It is 0 for NULL, and for what is no time.
double seconds_in(Value value, const Type& type);

}  // namespace weeklyd::mysql
