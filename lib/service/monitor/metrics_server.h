#pragma once

#include <functional>
#include <memory>

#include "config/config.h"
#include "core/guarded.h"
#include "service/snapshot.h"

struct mg_connection;
struct mg_context;

namespace weeklyd::monitor {

/// Serves /metrics and /healthz, on threads of its own, while it exists. No request changes
/// anything.
class MetricsServer {
 public:
  /// Called from those threads. It must not wait for a server.
  using Source = std::function<service::Snapshot()>;

  /// Throws std::runtime_error, with the cause, if it cannot listen at `address`.
  MetricsServer(const config::Address& address, Source source);
  MetricsServer(const MetricsServer&) = delete;
  MetricsServer& operator=(const MetricsServer&) = delete;
  ~MetricsServer() = default;

 private:
  static MetricsServer& owner(const mg_connection* connection);
  int answer(mg_connection* connection) const;

  Source source_;
  Guarded<std::string> first_complaint_;
  std::unique_ptr<mg_context, void (*)(mg_context*)> context_;
};

}  // namespace weeklyd::monitor
