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

/// `columns` are those that it may use. Throws Error if its guards would make it too long.
ExpressionSql spell_expression(const config::Expression& expression, const Columns& columns,
                               Flavour flavour);

/// The same for one that gives a date or a time, by the server's clock. It gives that
/// instant in UTC instead, and for FROM_UNIXTIME() and NOW() exactly, also in the hour that comes
/// twice.
ExpressionSql spell_instant(const config::Expression& expression, const Columns& columns,
                            Flavour flavour);

/// The name under which an expression finds a TIMESTAMP column's reading in UTC.
std::string utc_name_of(const Column& column);

}  // namespace weeklyd::mysql
