#pragma once

#include <thread>

#include "service/monitor/channel.h"
#include "service/monitor/messages.h"
#include "service/service.h"

/// Both ends of the control socket.
namespace weeklyd::monitor {

/// Answers `status` and `replay` on threads of its own, while it exists.
class ControlServer {
 public:
  /// Borrows `service`. Throws as Listener does.
  ControlServer(const std::filesystem::path& state_dir, const service::Service& service);

 private:
  void serve(const std::stop_token& stop);
  void answer(Channel& client, const std::stop_token& stop) const;

  const service::Service& service_;
  Listener listener_;
  std::jthread thread_;
};

/// Empty if no daemon runs with this `state_dir`.
std::optional<StatusView> ask_status(const std::filesystem::path& state_dir);

/// A replay that the daemon runs for as long as this exists.
class RemoteReplay {
 public:
  /// Throws if the daemon refuses.
  RemoteReplay(const std::filesystem::path& state_dir, const deliver::ReplayRequest& request);

  /// If the daemon has gone away, its last report, with that as a failure.
  deliver::ReplayReport poll();

 private:
  std::optional<Channel> daemon_;
  deliver::ReplayReport last_;
};

}  // namespace weeklyd::monitor
