#pragma once

#include <span>

#include "command.h"

namespace weeklyd::cli {

/// Runs the one of `commands` that `words` name, or answers --help or --version.
/// Throws UsageError.
Exit dispatch(const std::vector<std::string>& words, std::span<const Command> commands);

}  // namespace weeklyd::cli
