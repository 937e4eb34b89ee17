#pragma once

#include "db/column.h"

/// Whether values survive the move from one column type to another. Strict mode refuses most that
/// do not, but no SQL mode stops a server from rounding, padding or trimming.
namespace weeklyd::weekly {

/// Whether it takes no guess, such as a time zone, to put the one type into the other.
bool compatible(const db::Type& from, const db::Type& to);

/// Whether some value of `from` cannot be stored unchanged in `to`.
bool narrower(const db::Type& from, const db::Type& to);

/// How a server would silently change `value` on storing it, as the end of a sentence that starts
/// with "the value". Empty if it would either keep it or refuse it.
std::optional<std::string_view> silent_change(std::string_view value, const db::Type& from,
                                              const db::Type& to);

}  // namespace weeklyd::weekly
