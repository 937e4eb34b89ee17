#pragma once

#include "config/expression.h"
#include "core/column.h"
#include "core/error.h"

/// A user's expression, with guards round the functions that fail without a warning. Asks no
/// server.
namespace weeklyd::mysql {

struct ExpressionSql {
  std::string careful{};  ///< In brackets, like the next.
  /// The same, but it takes for granted that each of the `documents` is valid JSON, or NULL.
  std::string quick{};
  std::vector<std::string> documents{};
};

enum class Purpose {
  Condition,
  Stored,
  /// It gives a date or a time by the server's clock, and is to give that instant in UTC. For
  /// FROM_UNIXTIME() and NOW() that is exact, also in the hour that comes twice.
  Instant,
};

/// `columns` are those that it may use. Throws Error if it is sure to fail.
ExpressionSql spell_expression(const config::Expression& expression, Purpose purpose,
                               const Columns& columns, Flavour flavour);

/// Expressions of no row that fail if a constant in `expression` is no JSON path, pattern or time
/// zone. Some servers look at those only when they have a row.
std::vector<std::string> constant_probes(const config::Expression& expression);

/// `error`, or in its place what a guard in these means by it.
Error in_expression_words(const Error& error);

/// The name under which an expression finds a TIMESTAMP column's reading in UTC.
std::string utc_name_of(const Column& column);

}  // namespace weeklyd::mysql
