#pragma once

#include "deliver/interfaces/hosts.h"

namespace weeklyd::deliver {

/// Why a replica keeps rows from going.
struct ReplicaTrouble {
  std::string reason;
  bool mends_itself;  ///< It only lags. Otherwise it needs a person.
};

/// Judges the latest probes of one replica's hosts. `primary` is the destination's place: a replica
/// that has been promoted to it is no longer waited for.
std::optional<ReplicaTrouble> replica_trouble(const config::Server& replica,
                                              std::span<const std::optional<Probe>> probes,
                                              Duration max_lag, const std::string& primary,
                                              TimePoint now);

}  // namespace weeklyd::deliver
