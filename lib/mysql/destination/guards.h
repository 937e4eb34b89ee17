#pragma once

#include <optional>

#include "core/error.h"

/// Conditions that the destination tests in the middle of a write. SQL has no way to raise an error
/// from an expression, so a guard is a sum that overflows, and the server's message quotes it.
namespace weeklyd::mysql {

enum class Guard {
  OwnKey,   ///< The row that a write meets has the same key.
  SameRow,  ///< It also has the same values.
  Member,   ///< An ENUM or SET has taken the value as it is spelt.
  KeyKept,  ///< A key that is converted would convert back to itself.
};

/// An expression that is true, or fails the statement if `violations` is over zero.
std::string guard_sql(Guard guard, std::string_view violations);

/// The guard that raised `error`, if one did.
std::optional<Guard> failed_guard(const Error& error);

}  // namespace weeklyd::mysql
