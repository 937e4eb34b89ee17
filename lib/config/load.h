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

constexpr const char* kDefaultFile = "/etc/weeklyd/weeklyd.yaml";

/// What the configuration is loaded for. Only the servers of that use are kept, and only their
/// password files are read: each service has credentials of its own, and a user who may talk to the
/// daemon may have none. Offline is Everything with no such file or variable read.
enum class Use { Everything, Offline, Outline, Drain, Reconcile, Idgen };

/// Reads and validates `file` and the files that it names. Touches no server.
Config load(const std::filesystem::path& file, Use use = Use::Everything);

/// The `state_dir` of a file that load() refuses, as far as that can be told; else the default.
std::string guess_state_dir(const std::filesystem::path& file);

}  // namespace weeklyd::config
