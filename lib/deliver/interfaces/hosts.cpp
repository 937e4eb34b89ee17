#include "deliver/interfaces/hosts.h"

#include "core/text.h"

namespace weeklyd::deliver {

Error read_only_error(const config::Server& server, const config::Address& address) {
  return {ErrorClass::ReadOnly,
          fmt::format("server {} ({}) is read-only", server.name, address.label()),
          {.server = server.name}};
}

Host choose_host(const config::Server& server, std::span<const Probe> probes) {
  std::optional<std::size_t> chosen;
  std::vector<std::string> reasons;
  const Error* failure = nullptr;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    const config::Address& address = server.addresses[i];
    if (const auto& error = probes[i].failure) {
      if (failure == nullptr || failure->detail().empty()) failure = &*error;
      reasons.emplace_back(error->what());
    } else if (!probes[i].writable) {
      reasons.emplace_back(read_only_error(server, address).what());
    } else if (!chosen) {
      chosen = i;
    } else {
      throw needs_person(
          fmt::format("server {} has several writable hosts, {} and {}; set read_only on "
                      "all but one",
                      server.name, server.addresses[*chosen].label(), address.label()));
    }
  }
  if (chosen) return {*chosen, probes[*chosen].place};
  if (failure != nullptr) {
    throw Error(failure->kind(), join(reasons, "; "), failure->origin())
        .with_detail(failure->detail());
  }
  throw Error(ErrorClass::ReadOnly, join(reasons, "; "), {.server = server.name});
}

}  // namespace weeklyd::deliver
