#pragma once

#include "mysql/client/connection.h"

/// The service that hands out IDs.
namespace weeklyd::idgen {

/// The one-row table that holds the last ID given out, and a connection to it. Failures are
/// Error, with code 0 if the table's contents are at fault. Drop it after one.
class Pot {
 public:
  Pot(const config::Idgen& config, mysql::Connection::Options options);

  /// Returns the first of `count` consecutive IDs, which are committed.
  std::uint64_t take(std::uint64_t count);

  /// Throws unless take() could work. It also keeps the connection.
  void verify();

 private:
  void require_writable();
  void require_one_row(std::size_t rows) const;

  config::Idgen config_;
  mysql::Connection connection_;
  std::string table_;  ///< Quoted, like the next.
  std::string column_;
};

}  // namespace weeklyd::idgen
