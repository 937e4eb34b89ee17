#pragma once

#include <filesystem>
#include <stdexcept>

#include "config/config.h"

namespace weeklyd::config {

/// A fault in the configuration. The message has the file and line, and never a password.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reads and validates `file` and the password files it names. Touches no server.
Config load(const std::filesystem::path& file);

}  // namespace weeklyd::config
