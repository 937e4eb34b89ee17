#pragma once

#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

/// Thin wrappers round the operating system.
namespace weeklyd {

/// An environment variable's value; empty if it is not set.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Whether a person is reading file descriptor `fd` on a terminal that can move its cursor.
inline bool is_terminal(int fd) { return isatty(fd) == 1 && environment("TERM") != "dumb"; }

inline bool wants_colour(int fd) { return is_terminal(fd) && environment("NO_COLOR").empty(); }

/// A file descriptor, closed on destruction.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  [[nodiscard]] int get() const { return fd_; }

 private:
  int fd_;
};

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
