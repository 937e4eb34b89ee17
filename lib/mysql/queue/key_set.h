#pragma once

#include <functional>

#include "core/column.h"

/// Names rows of an InnoDB table by their primary key, so that the server looks at no other row. A
/// scan would meet rows that producers have not committed, and wait for them.
namespace weeklyd::mysql {

/// A condition for exactly `count` different keys, one at least, which `value` gives part by part.
/// `with_ranges` is for a table with no partitions: long runs of consecutive integers then become
/// ranges, which cost the server far less.
std::string key_set_sql(
    const Columns& key, bool with_ranges, std::size_t count,
    const std::function<std::string_view(std::size_t nth, std::size_t part)>& value);

/// How many keys one such condition may have, within `bytes` of SQL. One at least.
std::size_t most_keys(const Columns& key, std::size_t bytes);

}  // namespace weeklyd::mysql
