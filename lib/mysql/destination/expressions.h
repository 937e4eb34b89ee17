#pragma once

#include "mysql/destination/expression_sql.h"
#include "mysql/destination/mapping.h"
#include "mysql/destination/row_query.h"

namespace weeklyd::mysql {

/// The expressions of a pipeline's tables, as its destination understands them for one shape of
/// rows.
struct Expressions {
  struct Output {
    std::string subject;  ///< "table diary: title", for a dead letter.
    ExpressionSql sql;    ///< A condition gives 0 if it holds, 1 if not, or NULL.
    RowQuery::Select alone;
  };

  /// Indexes into `outputs`. A column's name alone needs none.
  struct OfTable {
    std::optional<std::size_t> where{};
    std::optional<std::size_t> delete_when{};
    std::vector<std::optional<std::size_t>> set{};
    Derived derived{};  ///< With no `placed` yet.
    std::vector<Finding> findings{};
  };

  /// `described` has the tables of `to`. An expression that can never work is a finding.
  Expressions(RowQuery& query, Flavour flavour, const Shape& source, const config::Destination& to,
              std::span<const Table> described);

  std::vector<Output> outputs;
  std::vector<OfTable> tables;
  std::vector<bool> used;  ///< For each of the query's columns: whether any expression uses it.
  /// All outputs, each only where its table's `where` holds; and last, whether the row has a
  /// document that is no JSON, so that the others are in doubt.
  RowQuery::Select together;
};

}  // namespace weeklyd::mysql
