#pragma once

#include "deliver/interfaces/hosts.h"

namespace weeklyd::deliver {

/// The one writable host, given a probe for each address. Throws if there is none, or several: to
/// pick one would scatter rows over two primaries.
Host choose_host(const config::Server& server, std::span<const Probe> probes);

Error read_only_error(const config::Server& server, const config::Address& address);

}  // namespace weeklyd::deliver
