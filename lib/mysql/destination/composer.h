#pragma once

#include <algorithm>

#include "mysql/destination/array_upsert.h"
#include "mysql/destination/definitions.h"
#include "mysql/destination/layout.h"
#include "mysql/destination/misfits.h"

namespace weeklyd::mysql {

using deliver::Refusal;
using deliver::Routing;

/// Some rows of a routing.
struct Range {
  const Routing& routing;
  std::size_t first;
  std::size_t count;
  std::size_t most_refusals = 1;
  bool text_only = false;
  /// For a single row: other statements for some of its tables, or none to leave one out.
  std::map<std::size_t, std::optional<Statements>> special{};
};

struct Request {
  std::string body;
  std::optional<std::size_t> table{};  ///< Of its last statement; of all, if it is for one row.
  bool is_array = false;               ///< Otherwise it is SQL.

  bool operator==(const Request&) const = default;
};

/// Requests that stand or fall together, behind one savepoint.
struct Requests {
  std::vector<Request> list{};
  std::size_t rows = 0;
  std::vector<Refusal> refusals{};  ///< Those of the rows that are known to be bad, and left out.
  /// If they are for one row that a table is expected to refuse.
  std::optional<std::pair<std::size_t, Misfits::Misfit>> misfit{};
  bool verifying = false;  ///< The last ends by asking for the definitions.

  [[nodiscard]] bool has_array() const { return std::ranges::any_of(list, &Request::is_array); }
};

/// Turns rows into the requests that write them. Borrows its arguments; `layout` must be sound.
class Composer : boost::noncopyable {
 public:
  /// With `names_tables`, each refusal says which table it is about.
  Composer(Connection& connection, const Definitions& definitions, const Layout& layout,
           bool names_tables);

  /// For some of the first rows of `range`, one at least. They begin the transaction if the
  /// `savepoint` is number 0. It asks no server.
  [[nodiscard]] Requests compose(Range range, std::size_t savepoint) const;
  /// Prepares the upserts as arrays, once, if `rows` are enough to gain by that.
  void prepare_for(Rows rows);
  /// An array has failed where text has not.
  void give_up_arrays() { arrays_.assign(tables_.size(), std::nullopt); }

  [[nodiscard]] const std::vector<Statements>& tables() const { return tables_; }
  Misfits& misfits(std::size_t table) { return misfits_[table]; }
  /// In words for people, and with no value in its summary.
  [[nodiscard]] Refusal explain(std::size_t row, std::size_t table, const Error& error) const;

 private:
  /// Sets all of the Requests that the rows alone decide.
  [[nodiscard]] Requests screen(const Range& range) const;
  [[nodiscard]] std::vector<deliver::Step> steps(const Range& range,
                                                 const Requests& screened) const;
  [[nodiscard]] bool array_pays(std::size_t rows, std::size_t bytes) const;
  /// Each returns false if the rows fit no packet. The `steps` are all for one table.
  bool append_array(std::vector<Request>& requests, std::span<const deliver::Step> steps) const;
  bool append_text(std::vector<Request>& requests, const Statements& statements,
                   const deliver::Step& step) const;

  Connection& connection_;
  const Definitions& definitions_;
  const Layout& layout_;
  bool names_tables_;
  std::string no_trigger_sql_;  ///< Fails if a table has a trigger.
  std::size_t request_limit_;
  std::vector<Statements> tables_;
  std::vector<Misfits> misfits_;
  std::vector<std::optional<ArrayUpsert>> arrays_;  ///< For each table, once they are prepared.
  Duration round_trip_{};
};

/// A new name for each: going back to an older savepoint would undo rows counted as written.
std::string savepoint_sql(std::size_t number);

}  // namespace weeklyd::mysql
