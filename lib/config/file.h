#pragma once

#include <filesystem>
#include <string>

namespace weeklyd::config {

/// The bytes of a file of at most 1 MiB. Throws config::Error, naming the file and the cause.
std::string read_file(const std::filesystem::path& file);

}  // namespace weeklyd::config
