#pragma once

#include <map>

#include "config/config.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/rows.h"

/// Which tables the rows of a batch go to, as what, and in which order. No I/O.
namespace weeklyd::deliver {

/// A row that was not written. The error's class is Row, or Unclear if the row may be blameless.
struct Refusal {
  std::size_t row;
  Error error;
  std::optional<std::size_t> table = 0;  ///< In `to`. Empty if the row matches none.
};

/// What one entry of `to` makes of a row.
enum class Match : char {
  No,
  Unknown,  ///< Its `where` is NULL.
  Write,
  Delete,
  Failed,  ///< One of its expressions fails for the row.
};

/// How far the writes to different tables may be regrouped with no change to the result.
enum class Order {
  Free,    ///< No table affects another.
  ByRuns,  ///< Foreign keys may: writes must not pass deletions, nor deletions writes.
  Strict,  ///< Triggers may, or keys that cascade an update.
};

/// What the destination has made of some rows, for one table.
struct Evaluation {
  std::vector<Match> matches;  ///< One for each row.
  RowBuffer rows;              ///< As the table gets them: one for each match from Write on.
};

/// Rows that go to one table, one after another.
struct Step {
  std::size_t table;
  Rows rows;
};

/// What has become of some rows before any is written. They are numbered from 0, and borrowed.
class Routing {
 public:
  /// All go to the only table, as they are.
  explicit Routing(Rows rows) : plain_(rows), size_(rows.size()) {}
  /// `failures` has one for each row with a Match::Failed.
  Routing(std::vector<Evaluation> tables, const std::vector<Refusal>& failures,
          const config::Destination& to);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool plain() const { return tables_.empty(); }
  [[nodiscard]] std::size_t tables() const { return std::max<std::size_t>(tables_.size(), 1); }

  /// Those of `count` rows from `first` that concern `table`, as it gets them.
  [[nodiscard]] Rows in(std::size_t table, std::size_t first, std::size_t count = 1) const;
  /// Why `row` can go to no table at all; null if it can.
  [[nodiscard]] const Refusal* failure(std::size_t row) const;
  /// Whether it matches no table, and is to be left out for that.
  [[nodiscard]] bool drops(std::size_t row) const;

  /// How many of `count` rows from `first` are within `bytes`. The first always counts.
  [[nodiscard]] std::size_t within(std::size_t first, std::size_t count, std::size_t bytes) const;
  /// Steps with the same result as applying those rows one at a time: each down the list of tables
  /// where it is written, and then up the list where it deletes.
  [[nodiscard]] std::vector<Step> steps(std::size_t first, std::size_t count, Order order) const;

  Duration busy{};           ///< What the destination spent on it, in requests that succeeded.
  std::size_t requests = 0;  ///< How many those were.

 private:
  [[nodiscard]] bool has(std::size_t row, Match match) const;
  /// How many rows from `first`, and before `end`, may be regrouped among themselves.
  [[nodiscard]] std::size_t run_from(std::size_t first, std::size_t end, Order order) const;

  Rows plain_;
  std::size_t size_ = 0;
  std::vector<Evaluation> tables_;
  /// For each table and row, and for the end: how many of the table's rows come before it.
  std::vector<std::vector<std::uint32_t>> before_;
  std::map<std::size_t, Refusal> failures_;
};

}  // namespace weeklyd::deliver
