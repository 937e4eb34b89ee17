#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/clock.h"
#include "core/system.h"

namespace weeklyd::monitor {

/// One end of a connection to the control socket, carrying lines of text. Failures of the system
/// are std::system_error.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// Empty if nobody listens in `state_dir`.
  static std::optional<Channel> connect(const std::filesystem::path& state_dir);

  /// Returns false if the other end has gone, or does not read.
  bool send(std::string line);

  /// The next line, if a whole one comes within `patience`. Throws std::length_error if it is
  /// longer than `limit`.
  std::optional<std::string> receive(Duration patience, std::size_t limit);
  /// Whether receive() has met the end.
  [[nodiscard]] bool closed() const { return closed_; }

 private:
  Descriptor socket_;
  std::string unread_;
  bool closed_ = false;
};

/// The listening end of the control socket in `state_dir`, which only our user and group can open.
class Listener {
 public:
  /// Throws if it cannot be made, or another daemon has it.
  explicit Listener(const std::filesystem::path& state_dir);

  std::optional<Channel> accept(Duration patience);

 private:
  Descriptor folder_;  ///< Locked, so that a stale socket can be told from a live one.
  Descriptor socket_;
};

}  // namespace weeklyd::monitor
