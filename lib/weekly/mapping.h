#pragma once

#include "config/config.h"
#include "db/table.h"
#include "weekly/finding.h"

namespace weeklyd::weekly {

/// The columns that rows arrive with.
struct Source {
  std::string label{};  ///< For messages.
  db::Columns columns{};
  std::optional<std::size_t> sequence{};     ///< Only orders the queue; may be left behind.
  std::optional<std::size_t> enqueued_at{};  ///< May be left behind.
  bool one_of_several = false;               ///< Other queues feed the same pipeline.
  /// For rows that were stored earlier: the columns that their queue has now.
  std::optional<db::Columns> present_columns{};

  /// The source of rows that were taken from this one when it had `stored` columns.
  [[nodiscard]] Source as_stored(db::Columns stored) const;
};

/// One source column and the destination column that it goes to.
struct Copy {
  std::size_t index = 0;  ///< In the source.
  db::Column from{};
  db::Column to{};
  bool key = false;
  bool version = false;

  /// The destination takes keys for equal that the queue holds apart, such as 'a' and 'A'.
  [[nodiscard]] bool merges_keys() const {
    return key && from.case_sensitive() && to.type.family == db::Family::Text &&
           !to.case_sensitive();
  }
};

/// How rows are written to a destination table.
struct Mapping {
  std::string table{};
  std::vector<Copy> copies{};                ///< The version, if there is one, is last.
  std::optional<std::size_t> delete_when{};  ///< In the source.
  /// Columns that need a value, and that came after stored rows were stored. A new row gets what
  /// the ALTER gave the rows of its time: zero, or empty.
  db::Columns latecomers{};
  /// Another unique key, or a lax collation, could make an upsert meet a row that is not its own.
  bool rival_keys = false;
  /// With any of Severity::Error, nothing may be written.
  std::vector<Finding> findings{};

  /// Whether an older row that comes late could undo a newer one.
  [[nodiscard]] bool order_matters() const { return delete_when || !copies.back().version; }

  /// The source's DATETIME columns that must be read as instants, since they go to a TIMESTAMP.
  [[nodiscard]] std::vector<std::size_t> instants() const;
};

/// Decides where each column goes. Asks no server.
Mapping map_columns(const Source& source, const db::Table& destination,
                    const config::ColumnRules& rules);

}  // namespace weeklyd::weekly
