#pragma once

#include <prometheus/metric_family.h>

#include "deliver/status.h"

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

}  // namespace weeklyd::monitor
