#pragma once

#include <fmt/core.h>

#include <string_view>

/// The daemon's log, on standard error. One call is one line, whatever its arguments hold.
namespace weeklyd::log {

enum class Level { Info, Warning, Error, Silent };

enum class Format { Text, Json };

/// Lines get priorities for journald if it reads standard error. Otherwise text gets times and
/// colour.
void start(Level lowest = Level::Info, Format format = Format::Text);
/// After start(), from any thread.
void change_format(Format format);

void write(Level level, std::string_view message);

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Warning, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace weeklyd::log
