#pragma once

#include <unistd.h>

#include <cstdlib>
#include <string>

namespace weeklyd {

/// An environment variable's value; empty if it is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Whether a person is reading file descriptor `fd` on a terminal that can move its cursor.
inline bool is_terminal(int fd) { return isatty(fd) == 1 && environment("TERM") != "dumb"; }

inline bool wants_colour(int fd) { return is_terminal(fd) && environment("NO_COLOR").empty(); }

}  // namespace weeklyd
