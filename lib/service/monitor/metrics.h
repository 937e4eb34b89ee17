#pragma once

#include <prometheus/metric_family.h>

#include "deliver/status.h"
#include "service/http_server.h"
#include "service/service.h"

/// What monitors are told, all from a snapshot.
namespace weeklyd::monitor {

/// Gathers the series of one scrape.
class Families {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  /// Adds nothing for a figure that is not known.
  template <typename Number>
  void gauge(const std::string& name, const std::string& help, Labels labels,
             std::optional<Number> value) {
    if (value)
      add(name, help, prometheus::MetricType::Gauge, std::move(labels)).gauge.value =
          static_cast<double>(*value);
  }
  void counter(const std::string& name, const std::string& help, Labels labels,
               std::uint64_t value);
  void histogram(const std::string& name, const std::string& help, Labels labels,
                 const deliver::Latencies& latencies);
  void server_up(const std::string& server, std::optional<bool> up);

  /// In Prometheus's text format.
  [[nodiscard]] std::string text() const;

 private:
  prometheus::ClientMetric& add(const std::string& name, const std::string& help,
                                prometheus::MetricType type, Labels labels);

  std::vector<prometheus::MetricFamily> families_;
};

/// Why the daemon itself is unwell; empty if it is not. An outage is not ill health: a restart
/// would not mend it.
std::optional<std::string> ailment(const service::Snapshot& snapshot);

/// All the queues in one line, with the first reason for a hold.
std::string status_line(const service::Snapshot& snapshot);

/// The metrics of docs/metrics.md. A figure that the snapshot lacks is left out.
std::string to_metrics(const service::Snapshot& snapshot);

/// Answers /metrics and /healthz. No request changes anything.
service::Response answer(const service::Request& request, const service::Snapshot& snapshot);

}  // namespace weeklyd::monitor
