#pragma once

#include "deliver/routing.h"
#include "mysql/client/array.h"
#include "mysql/destination/statements.h"

namespace weeklyd::mysql {

/// One table's upsert as a prepared statement with an array of rows, which costs a MariaDB server
/// about a third less than text. It takes only values that are stored just as their text would be.
class ArrayUpsert {
 public:
  /// Empty if a column needs more than its bare value, or if the server will not prepare it.
  /// Borrows `statements`. `zone` is how far the session's clock is ahead of UTC.
  static std::optional<ArrayUpsert> prepare(Connection& connection, const Statements& statements,
                                            std::chrono::minutes zone);

  /// For Connection::send_array(). Empty if a row deletes, or has a value that needs text.
  [[nodiscard]] std::optional<std::string> bind(std::span<const deliver::Step> steps) const;

 private:
  ArrayUpsert(const Statements& statements, std::chrono::minutes zone)
      : statements_(&statements), zone_(zone) {}

  bool add(Array& array, Array::Kind kind, std::string_view value, const Type& to) const;

  const Statements* statements_;
  std::chrono::minutes zone_;
  std::vector<Array::Kind> kinds_;  ///< As Statements::order().
  std::uint32_t number_ = 0;
};

}  // namespace weeklyd::mysql
