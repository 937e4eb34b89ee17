#include "deliver/pacing/replicas.h"

#include <fmt/core.h>

#include "core/units.h"

namespace weeklyd::deliver {
namespace {

std::optional<ReplicaTrouble> trouble_of(const std::string& name, const std::optional<Probe>& probe,
                                         Duration max_lag, const std::string& primary,
                                         TimePoint now) {
  if (!probe) return {{fmt::format("replica {} has not answered yet", name), true}};
  if (probe->failure)
    return {{fmt::format("replica {} cannot be read: {}", name, probe->failure->what()), false}};
  // A hung replica falls behind as fast as a stopped one.
  if (now - probe->at > max_lag + 2s)
    return {{fmt::format("replica {} does not answer", name), false}};
  if (probe->place == primary) return std::nullopt;
  const Replication& replication = probe->replication;
  if (!replication.configured)
    return {{fmt::format("replica {} replicates from nothing", name), false}};
  if (!replication.lag) return {{fmt::format("replica {} has stopped replicating", name), false}};
  if (*replication.lag <= max_lag) return std::nullopt;
  return {{fmt::format("replica {} is {} behind; max_lag is {}", name,
                       format_duration(*replication.lag), format_duration(max_lag)),
           true}};
}

}  // namespace

std::optional<ReplicaTrouble> replica_trouble(const config::Server& replica,
                                              std::span<const std::optional<Probe>> probes,
                                              Duration max_lag, const std::string& primary,
                                              TimePoint now) {
  for (std::size_t host = 0; host < probes.size(); ++host) {
    const std::string name =
        probes.size() == 1 ? replica.name
                           : fmt::format("{} ({})", replica.name, replica.addresses[host].label());
    if (auto trouble = trouble_of(name, probes[host], max_lag, primary, now)) return trouble;
  }
  return std::nullopt;
}

}  // namespace weeklyd::deliver
