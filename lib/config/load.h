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

/// A user who may talk to the daemon may still be unable to read its password files.
enum class Secrets { Read, Skip };

/// Reads and validates `file` and the files that it names. Touches no server.
Config load(const std::filesystem::path& file, Secrets secrets = Secrets::Read);

/// The `state_dir` of a file that load() refuses, as far as that can be told; else the default.
std::string guess_state_dir(const std::filesystem::path& file);

}  // namespace weeklyd::config
