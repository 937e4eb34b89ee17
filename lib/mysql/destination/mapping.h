#pragma once

#include <string>

#include "core/column.h"
#include "deliver/shape.h"
#include "mysql/client/table.h"

namespace weeklyd::mysql {

/// Something wrong with a table, a grant or a setting, and what would put it right.
struct Finding {
  enum class Severity {
    Note,  ///< Something could not be tested. The `fix` is a query that would.
    Warning,
    Error
  };

  Severity severity = Severity::Error;
  std::string problem{};
  std::string fix{};  ///< SQL, for the server that the finding is about; may be empty.
};

using deliver::Shape;

/// One source column and the destination column that it goes to.
struct Copy {
  std::size_t index = 0;  ///< In the source.
  Column from{};
  Column to{};
  bool key = false;
  bool version = false;

  /// The destination may take keys for equal that the queue tells apart, such as 'a' and 'A'.
  [[nodiscard]] bool merges_keys() const;
};

/// How rows are written to a destination table.
struct Mapping {
  std::string table{};
  std::vector<Copy> copies{};                ///< The version, if there is one, is last.
  std::optional<std::size_t> delete_when{};  ///< In the source.
  /// Columns that need a value, and that came after stored rows were stored. A new row gets what
  /// the ALTER gave the rows of its time: zero, or empty.
  Columns latecomers{};
  /// Another unique key, or a lax collation, could make an upsert meet a row that is not its own.
  bool rival_keys = false;
  /// The copy, if any, that takes a part of the key from a counter which may start again. Then only
  /// an equal row may be replaced.
  std::optional<std::size_t> counted_key{};
  /// With any of Severity::Error, nothing may be written.
  std::vector<Finding> findings{};

  /// Whether an older row that comes late could undo a newer one.
  [[nodiscard]] bool order_matters() const { return delete_when || !copies.back().version; }

  /// The source's DATETIME columns that must be read as instants, since they go to a TIMESTAMP.
  [[nodiscard]] std::vector<std::size_t> instants() const;
};

/// Decides where each column goes. Asks no server.
Mapping map_columns(const Shape& source, const Table& destination,
                    const config::ColumnRules& rules);

// Pieces of the statements that findings suggest. weeklyd never runs them.

/// In place of a key's columns, so that a statement does not run as it is.
constexpr std::string_view kKeyToBeNamed = "/* the columns that identify a row */";

/// "varchar(255) CHARACTER SET utf8mb4".
std::string type_sql(const Type& type);

/// The column as CREATE TABLE would list it, with its nullability and default.
std::string column_sql(const Column& column);

/// Gives the column `present` the definition `wanted`. Empty if it has a part that column_sql()
/// could not repeat exactly.
std::string modify_sql(const std::string& table, const Column& present, const Column& wanted);

}  // namespace weeklyd::mysql
