#pragma once

#include "drain/pipeline.h"

namespace weeklyd::drain {

/// Runs the pipelines of a configuration. Destruction waits for all their threads, which may take
/// a server's time-out.
class Service {
 public:
  void start(const config::Config& config);

  /// Has the batches in flight finished. Returns whether every consumer ended within `patience`.
  bool stop(Duration patience);

  /// Never waits for a server. Any thread may call it.
  [[nodiscard]] Snapshot snapshot() const;

 private:
  struct Running {
    Watches watches;
    std::vector<std::shared_ptr<Pipeline>> pipelines;
  };

  Guarded<Running> running_;
};

}  // namespace weeklyd::drain
