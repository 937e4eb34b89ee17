#pragma once

#include <functional>

#include "config/config.h"
#include "core/column.h"

namespace weeklyd::deliver {

/// The columns that rows arrive with.
struct Shape {
  /// Whether the source's own server takes two values of `column` for equal.
  using Compare = std::function<bool(const Column& column, std::string_view, std::string_view)>;

  /// Of a queue whose order column may have the same value in two rows.
  struct Ties {
    std::size_t column;
    std::vector<std::size_t> primary_key;
    std::string fix;  ///< For the queue's server: statements that add a counter.
  };

  std::string label{};  ///< For messages.
  Columns columns{};
  std::optional<std::size_t> sequence{};     ///< Only orders the queue; may be left behind.
  std::optional<std::size_t> enqueued_at{};  ///< May be left behind.
  bool one_of_several = false;               ///< Other queues feed the same pipeline.
  /// For rows that were stored earlier: the columns that their queue has now.
  std::optional<Columns> present_columns{};
  /// The `sequence` may give a number that an earlier row had, to which its own is no successor.
  bool reuses_numbers = false;
  Compare equal{};  ///< With none, only the same bytes are equal.
  /// More columns that only order or identify the queue's rows, and may be left behind.
  std::vector<std::string> bookkeeping{};
  std::optional<Ties> ties{};

  /// The shape of rows that were taken from this source when it had `stored` columns. Those that
  /// `rules` show to have been renamed get their present names.
  [[nodiscard]] Shape as_stored(Columns stored, const config::ColumnRules& rules) const;
};

/// The name of the destination's column for the source's `column`.
std::string target_of(const std::string& column, const config::ColumnRules& rules);

/// The one of the `present` columns that goes where a column named `former` would, or that
/// `columns` names as its successor.
const Column* successor_of(const std::string& former, const Columns& present,
                           const config::ColumnRules& rules);

}  // namespace weeklyd::deliver
