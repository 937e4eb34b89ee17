#pragma once

#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

namespace weeklyd {

/// Starts `work` on `thread`, unless that runs already. Returns why not, if the system has no
/// thread to give; it may have one later.
template <typename Work>
std::optional<std::string> start_thread(std::jthread& thread, Work&& work) {
  try {
    if (!thread.joinable()) thread = std::jthread(std::forward<Work>(work));
    return std::nullopt;
  } catch (const std::system_error& error) {
    return std::string("cannot start a thread (") + error.what() +
           "); raise TasksMax in the unit, or the user's limit on processes";
  }
}

}  // namespace weeklyd
