#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "base/environment.h"

namespace weeklyd::cli {

enum class Colour { None = 0, Bold = 1, Red = 31, Green = 32, Yellow = 33, Cyan = 36 };

/// `text` in colour, if standard output is a terminal whose user wants that.
inline std::string paint(std::string_view text, Colour colour) {
  if (colour == Colour::None || !wants_colour(STDOUT_FILENO)) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

}  // namespace weeklyd::cli
