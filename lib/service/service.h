#pragma once

#include <mutex>

#include "deliver/replay.h"
#include "deliver/status.h"
#include "service/pipeline.h"

namespace weeklyd::service {

struct ServerStatus {
  std::string name;
  std::optional<bool> up;
};

/// What the daemon publishes about itself.
struct Snapshot {
  std::vector<deliver::QueueStatus> queues{};
  std::vector<ServerStatus> servers{};
  std::string reload_error{};  ///< Why the file on disk is not the one in force.
};

/// Runs the pipelines of a configuration. Thread-safe, and no call waits for a server. Destruction
/// waits for all its threads, which may take a server's time-out.
class Service {
 public:
  enum class Mode { Drain, OnlyReplay };

  explicit Service(Mode mode = Mode::Drain) : mode_(mode) {}

  /// Starts to run `config`. Of the pipelines that ran before, those that are unchanged go on; the
  /// others finish their batch and hand their queues over, as one daemon does to another.
  void apply(const config::Config& config);
  /// Call it about once a second: it starts the threads for which the system had no room before.
  void tend();
  /// Records why the last reload failed, for snapshots; "" if it did not.
  void set_reload_error(std::string error);

  /// Has the batches in flight finished. Returns whether every consumer ended within `patience`.
  bool stop(Duration patience);

  [[nodiscard]] Snapshot snapshot() const;

  /// Throws std::runtime_error if a pipeline is unknown, or is being replayed already.
  [[nodiscard]] std::unique_ptr<deliver::Replay> replay(
      const deliver::ReplayRequest& request) const;

 private:
  using Pipelines = std::vector<std::unique_ptr<Pipeline>>;

  /// What a reload has replaced. It is destroyed on a thread of its own, since it may be stuck on a
  /// frozen server.
  struct Retired {
    Pipelines pipelines;
    Servers servers;
    std::atomic<bool> gone = false;
    std::jthread remover{};
  };

  void start_threads();

  Mode mode_;
  mutable SystemEnv env_;
  mutable std::mutex mutex_;
  mysql::HandshakeLimits limits_;
  deliver::QueueHandle::SharedTime last_rewind_ =
      std::make_shared<Guarded<std::optional<TimePoint>>>();
  Servers servers_;
  Pipelines pipelines_;
  std::string reload_error_;
  std::list<Retired> retired_;
};

}  // namespace weeklyd::service
