#pragma once

#include "db/table.h"

namespace weeklyd::weekly {

/// The rows of a destination table that are past their age. Borrows `connection`.
class Expired {
 public:
  /// Throws db::Error if the table has no such column, or it is no time.
  Expired(db::Connection& connection, const std::string& table, const config::Retention& retention);

  std::uint64_t count();
  /// Deletes up to `most` in one transaction, which locks no other row. Returns how many went.
  std::size_t purge(std::size_t most);

  [[nodiscard]] bool indexed() const;

 private:
  db::Connection& connection_;
  db::Table table_;
  std::string column_;
  std::string condition_;
};

}  // namespace weeklyd::weekly
