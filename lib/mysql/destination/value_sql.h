#pragma once

#include <optional>

#include "core/error.h"
#include "mysql/destination/mapping.h"

namespace weeklyd::mysql {

/// Spells a source's values for the destination's columns, for one request.
///
/// A binary log in statement format repeats a statement's text on other servers, but a user
/// variable's value. So whatever that text could not carry faithfully goes through a variable.
class ValueSql {
 public:
  enum class Use {
    Query,  ///< Nothing is logged.
    Write,
    LargeWrite,  ///< Of one row, which fits a packet only if it is escaped as little as can be.
  };

  /// `zone` is how far the session's clock is ahead of UTC.
  ValueSql(Use use, std::chrono::minutes zone) : use_(use), zone_(zone) {}

  void append(std::string& sql, Value value, const Copy& copy);
  std::string spell(Value value, const Copy& copy) {
    std::string sql;
    append(sql, value, copy);
    return sql;
  }

  /// Empty, or the SET statement that must come first, without its ';'.
  std::string& variables() { return variables_; }

 private:
  /// Names a new variable in `sql`. Its value is to be appended to `variables_`.
  void start_variable(std::string& sql);

  Use use_;
  std::chrono::minutes zone_;
  std::string variables_;
  std::size_t count_ = 0;
};

// Conditions that the destination tests in the middle of a write. SQL has no way to raise an error
// from an expression, so a guard is a sum that overflows, and the server's message quotes it.

enum class Guard {
  OwnKey,   ///< The row that a write meets has the same key.
  SameRow,  ///< It also has the same values.
  Member,   ///< An ENUM or SET has taken the value as it is spelt.
  KeyKept,  ///< A key that is converted would convert back to itself.
  // In an expression of the user's:
  Json,        ///< A document is whole.
  Scalar,      ///< JSON_VALUE() has not met an object or an array.
  NotNull,     ///< A function has not given NULL for arguments that are none.
  Characters,  ///< A conversion has replaced no character by '?'.
  Zone,        ///< A time zone exists, and so does a time in it.
  // Before an array:
  NoTrigger,
  // Before a commit:
  Checkpoint = 0,  ///< The only guard of its request, so it needs no number of its own.
};

/// An expression that is true, or fails the statement if `violations` is over zero.
std::string guard_sql(Guard guard, std::string_view violations);

/// `sql`, unless `violated`, which fails the statement.
std::string guarded(std::string_view sql, Guard guard, std::string_view violated);

/// The guard that raised `error`, if one did.
std::optional<Guard> failed_guard(const Error& error);

}  // namespace weeklyd::mysql
