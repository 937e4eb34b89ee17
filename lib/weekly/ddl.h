#pragma once

#include "db/column.h"

/// Pieces of the statements that findings suggest. weeklyd never runs them.
namespace weeklyd::weekly {

/// "varchar(255) CHARACTER SET utf8mb4".
std::string type_sql(const db::Type& type);

/// The column as CREATE TABLE would list it, with its nullability and default.
std::string column_sql(const db::Column& column);

/// Gives `column` another type and keeps the rest of its definition.
std::string retype_sql(const std::string& table, db::Column column, const db::Type& type);

}  // namespace weeklyd::weekly
