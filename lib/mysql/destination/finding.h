#pragma once

#include <string>

namespace weeklyd::mysql {

/// Something wrong with a table, a grant or a setting, and what would put it right.
struct Finding {
  enum class Severity {
    Note,  ///< Something could not be tested. The `fix` is a query that would.
    Warning,
    Error
  };

  Severity severity = Severity::Error;
  std::string problem{};
  std::string fix{};  ///< SQL, for the server that the finding is about; may be empty.
};

}  // namespace weeklyd::mysql
