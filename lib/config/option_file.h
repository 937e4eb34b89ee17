#pragma once

#include <map>
#include <string>
#include <string_view>

namespace weeklyd::config {

/// The options in the groups [client] and [weeklyd] of a MySQL option file, by names in lower case
/// with '-' between words. A later one wins, and one with no value is left out. Throws
/// std::invalid_argument, which names a line and quotes nothing.
std::map<std::string, std::string> parse_option_file(std::string_view text);

}  // namespace weeklyd::config
