#include "service/monitor/families.h"

#include <prometheus/text_serializer.h>

#include <algorithm>
#include <limits>

namespace weeklyd::monitor {

using prometheus::MetricType;

void Families::counter(const std::string& name, const std::string& help, Labels labels,
                       std::uint64_t value) {
  add(name, help, MetricType::Counter, std::move(labels)).counter.value =
      static_cast<double>(value);
}

void Families::histogram(const std::string& name, const std::string& help, Labels labels,
                         const deliver::Latencies& latencies) {
  auto& histogram = add(name, help, MetricType::Histogram, std::move(labels)).histogram;
  constexpr auto& kBounds = deliver::Latencies::kBounds;
  for (std::size_t i = 0; i < latencies.counts.size(); ++i) {
    histogram.sample_count += latencies.counts.at(i);
    histogram.bucket.push_back(
        {histogram.sample_count,
         i < kBounds.size() ? kBounds.at(i) : std::numeric_limits<double>::infinity()});
  }
  histogram.sample_sum = latencies.sum;
}

void Families::server_up(const std::string& server, std::optional<bool> up) {
  gauge("weeklyd_server_up", "1 if a host of the server lets weeklyd in.", {{"server", server}},
        up);
}

std::string Families::text() const { return prometheus::TextSerializer().Serialize(families_); }

prometheus::ClientMetric& Families::add(const std::string& name, const std::string& help,
                                        MetricType type, Labels labels) {
  auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
  if (family == families_.end()) family = families_.insert(family, {name, help, type, {}});
  prometheus::ClientMetric& metric = family->metric.emplace_back();
  metric.label = std::move(labels);
  return metric;
}

}  // namespace weeklyd::monitor
