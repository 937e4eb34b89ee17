#pragma once

#include "core/column.h"

/// Pieces of the statements that findings suggest. weeklyd never runs them.
namespace weeklyd::mysql {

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
