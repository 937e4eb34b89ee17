#pragma once

#include "command.h"
#include "config/load.h"

/// From what was typed to what it means. Mistakes are UsageError.
namespace weeklyd::cli {

/// The configuration, with only the pipeline `name` and its servers if a name is given.
config::Config load_selected(const Arguments& arguments, const std::optional<std::string>& name,
                             config::Use use = config::Use::Drain);

std::optional<std::uint64_t> number_option(const Arguments& arguments, const std::string& option,
                                           std::uint64_t most);
std::optional<Duration> duration_option(const Arguments& arguments, const std::string& option);

/// --since, as a duration or a time, as how long ago that is.
std::optional<Duration> since_option(const Arguments& arguments);

}  // namespace weeklyd::cli
