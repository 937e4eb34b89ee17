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
  std::string fix{};          ///< SQL, for the server that the finding is about; may be empty.
  bool about_source = false;  ///< Though it was made in mapping columns.
};

using deliver::Shape;

/// An entry of `set`.
struct Computed {
  Column column{};  ///< With the destination's name, and the expression's type.
  std::string place{};
  std::optional<std::string> varying_part{};
  std::optional<std::size_t> copy_of{};  ///< If the expression is only this source column's name.
  std::vector<std::size_t> inputs{};     ///< The source's columns that it uses.
};

/// What expressions add to the rows that one table gets.
struct Derived {
  std::vector<Computed> set{};
  bool deletes = false;  ///< `delete_when` is a condition, and no column.
  /// For each source column, or for none: whether an expression or another table takes it.
  std::vector<bool> placed{};

  /// The `source`'s, then those of `set`, then the value of `delete_when`.
  [[nodiscard]] Columns columns_after(Columns source) const;
};

/// A column of the rows, and the destination column that it goes to.
struct Copy {
  std::size_t index = 0;  ///< In Derived::columns_after().
  Column from{};
  Column to{};
  bool key = false;
  bool version = false;
  bool insert_only = false;
  bool computed = false;
  std::vector<std::size_t> inputs = {index};  ///< The source's columns that its value comes from.
  /// Its value reaches the update through a variable, since VALUES() is not safe for it.
  bool by_variable = false;
  bool varies = false;  ///< It may have another value when its row is delivered again.

  /// The destination may take keys for equal that the queue tells apart, such as 'a' and 'A'.
  [[nodiscard]] bool merges_keys() const;
};

/// How rows are written to a destination table.
struct Mapping {
  std::string table{};
  std::vector<Copy> copies{};                ///< The version, if there is one, is last.
  std::optional<std::size_t> delete_when{};  ///< As Copy::index.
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
};

/// Decides where each column goes. Asks no server.
Mapping map_columns(const Shape& source, const Table& destination, const config::ColumnRules& rules,
                    const Derived& derived = {});

/// The name in `delete_when`, if that is no more than a column's name.
std::optional<std::string> deleting_column(const config::ColumnRules& rules, const Shape& source);

/// Whether a value of that column, a number or a time, is neither zero nor NULL.
inline bool means_deletion(Value value) {
  return value.value_or("").find_first_of("123456789") != std::string_view::npos;
}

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
