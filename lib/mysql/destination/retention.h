#pragma once

#include "mysql/client/table.h"

namespace weeklyd::mysql {

/// The rows of a destination table that are past their age. Borrows `connection`.
class Expired {
 public:
  /// Throws Error if the table has no such column, or it is no time.
  Expired(Connection& connection, const std::string& table, const config::Retention& retention);

  std::uint64_t count();
  /// Deletes up to `most` in one transaction, which locks no other row. Returns how many went.
  std::size_t purge(std::size_t most);

  [[nodiscard]] bool indexed() const;

 private:
  Connection& connection_;
  Table table_;
  std::string column_;
  std::string condition_;
};

}  // namespace weeklyd::mysql
