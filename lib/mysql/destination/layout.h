#pragma once

#include <boost/core/noncopyable.hpp>

#include <algorithm>

#include "deliver/routing.h"
#include "mysql/destination/expressions.h"

namespace weeklyd::mysql {

/// How rows of one shape go into all the tables of a destination. It changes nothing on the server.
/// Borrows `connection`.
class Layout : boost::noncopyable {
 public:
  Layout(Connection& connection, const Shape& source, config::Destination to);

  /// Both have one for each table. A mapping with findings may lack all else.
  [[nodiscard]] const std::vector<Table>& tables() const { return tables_; }
  [[nodiscard]] const std::vector<Mapping>& mappings() const { return mappings_; }

  [[nodiscard]] bool is_sound() const {
    return std::ranges::all_of(mappings_, [](const Mapping& one) { return one.findings.empty(); });
  }
  /// Throws Error for the first finding, if there is any. The rest need there to be none.
  void require_sound() const;

  /// The source's DATETIME columns that must be read as instants, since they go to a TIMESTAMP.
  [[nodiscard]] std::vector<std::size_t> instants() const;
  /// Whether the rows go to one table as they are.
  [[nodiscard]] bool plain() const { return tables_.size() == 1 && expressions_.outputs.empty(); }
  /// As deliver::Writer::route().
  deliver::Routing route(Rows rows);

 private:
  [[nodiscard]] std::vector<bool> placed_elsewhere(const Shape& source, std::size_t table) const;
  /// What no table can tell alone.
  void judge_together();

  config::Destination to_;
  std::vector<Table> tables_;
  RowQuery query_;
  Expressions expressions_;
  std::vector<Mapping> mappings_;
  std::size_t rows_at_once_ = std::numeric_limits<std::size_t>::max();  ///< See evaluate().
};

}  // namespace weeklyd::mysql
