#pragma once

#include "core/column.h"

namespace weeklyd::check {

/// `column` with a type that takes every value of `wanted` and still holds each of its own as it
/// is. If it is `in_unique_key`, its values also stay apart. Empty if that is not certain.
std::optional<Column> widen(Column column, const Type& wanted, bool in_unique_key);

}  // namespace weeklyd::check
