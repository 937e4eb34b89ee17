#pragma once

#include <filesystem>

#include "mysql/client/connection.h"

namespace weeklyd::mysql {

/// The disk that holds a session's database. SQL cannot ask about it, so it can be seen only from
/// the server's own machine.
class DataDisk {
 public:
  explicit DataDisk(Connection& connection);

  /// Empty if it cannot be seen from here. Cheap.
  [[nodiscard]] std::optional<std::filesystem::space_info> space() const;
  /// Whether each write also adds to a binary log.
  [[nodiscard]] bool logs_writes() const { return logs_writes_; }

 private:
  std::filesystem::path folder_;  ///< Empty if the server is on another machine.
  bool logs_writes_ = false;
};

}  // namespace weeklyd::mysql
