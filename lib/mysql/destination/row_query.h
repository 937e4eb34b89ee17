#pragma once

#include "core/rows.h"
#include "deliver/shape.h"
#include "mysql/client/connection.h"

namespace weeklyd::mysql {

/// Has a server run a SELECT over rows that it does not have. They go with the statement, as
/// literals in a derived table, so this needs no grant, writes nothing and reaches no binary log.
/// Expressions run in the server's own time zone. Borrows `connection`, which must be outside a
/// transaction for each call.
class RowQuery {
 public:
  struct Select {
    std::vector<std::string> outputs{};
    std::vector<std::size_t> inputs{};  ///< Of columns(): those that the outputs may use.
    bool steady = true;                 ///< It depends on the rows alone.
    unsigned usual_warnings = 0;        ///< Those that it has with no rows.
  };

  /// Takes the outputs for one row, which are valid during the call.
  using Sink = std::function<void(std::size_t row, std::span<const Value>)>;

  RowQuery(Connection& connection, const deliver::Shape& source);

  /// The source's, and for stored rows then those that their queue has got since.
  [[nodiscard]] const Columns& columns() const { return columns_; }

  /// Runs `select` over no rows. Throws Error if it cannot work.
  Result rehearse(const Select& select);

  /// Runs it over those of `rows` that are `chosen`, in any order. Returns the error or warning if
  /// it may be about one of them; what `sink` has got is then void.
  std::optional<Error> run(const Select& select, Rows rows, std::span<const std::size_t> chosen,
                           const Sink& sink);

 private:
  /// The column as the query's table has it, given the `text` of its value.
  [[nodiscard]] std::string typed_sql(const Column& column, const std::string& text) const;
  /// An ELT() with the value of `input` for each of the rows.
  void append_values(std::string& sql, std::size_t input, Rows rows,
                     std::span<const std::size_t> chosen) const;
  /// A SET of the variable that gives a text column its collation.
  const std::string& collation_sql(std::size_t input);
  std::string statements(const Select& select, Rows rows, std::span<const std::size_t> chosen);
  /// Returns the result of the SELECT, and of a SHOW WARNINGS.
  std::pair<Result, Result> send(const std::string& statements, const Connection::RowSink& sink);

  Connection& connection_;
  Columns columns_;
  std::size_t stored_;  ///< How many of those the rows have.
  std::vector<std::string> collations_;
};

}  // namespace weeklyd::mysql
