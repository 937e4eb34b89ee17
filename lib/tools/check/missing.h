#pragma once

#include "mysql/destination/mapping.h"

/// CREATE TABLE statements for a pipeline that lacks one of its tables. They ask no server.
namespace weeklyd::check {

/// One of the files in sql/, without its opening comment.
std::string without_preface(std::string_view shipped);

/// A queue that fits `destination`. Only advice if that has no columns, unless it is the diary
/// queue.
std::string create_queue_sql(const config::Queue& queue, bool q4m, const config::ColumnRules& rules,
                             const mysql::Table& destination);

/// A destination that `source` fits. Unless the key is obvious, it will not run until a person has
/// named that: a wrong one would merge rows.
std::string create_destination_sql(const deliver::Shape& source, const config::Pipeline& pipeline);

}  // namespace weeklyd::check
