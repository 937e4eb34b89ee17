#include "deliver/interfaces/hosts.h"

#include <algorithm>

#include "core/text.h"

namespace weeklyd::deliver {
namespace {

/// The two may have been asked on either side of a change, so their members need only overlap.
bool commit_together(const Membership& a, const Membership& b) {
  return a.cluster == b.cluster && a.seat != b.seat &&
         std::ranges::find_first_of(a.members, b.members) != a.members.end();
}

void require_one_cluster(const config::Server& server, std::span<const Probe> probes,
                         std::size_t first, std::size_t second) {
  const std::optional<Membership>& a = probes[first].membership;
  const std::optional<Membership>& b = probes[second].membership;
  if (a && b && commit_together(*a, *b)) return;
  const bool unseen = (a && a->members.empty()) || (b && b->members.empty());
  throw needs_person(fmt::format(
      "server {} has several writable hosts, {} and {}{}", server.name,
      server.addresses[first].label(), server.addresses[second].label(),
      unseen
          ? fmt::format(", and user {} cannot see whether they are one group; grant it SELECT on "
                        "performance_schema.replication_group_members",
                        server.user)
      : a || b ? ", which are not in one cluster; stop the wrong one, or take it out of the list"
               : "; set read_only on all but one"));
}

}  // namespace

Error read_only_error(const config::Server& server, const config::Address& address) {
  return {ErrorClass::ReadOnly,
          fmt::format("server {} ({}) is read-only", server.name, address.label()),
          {.server = server.name}};
}

Host choose_host(const config::Server& server, std::span<const Probe> probes) {
  std::vector<std::size_t> writable;
  std::vector<std::string> reasons;
  const Error* failure = nullptr;
  for (std::size_t i = 0; i < probes.size(); ++i) {
    if (const auto& error = probes[i].failure) {
      if (failure == nullptr || failure->detail().empty()) failure = &*error;
      reasons.emplace_back(error->what());
    } else if (!probes[i].writable) {
      reasons.emplace_back(read_only_error(server, server.addresses[i]).what());
    } else {
      for (const std::size_t other : writable) require_one_cluster(server, probes, other, i);
      writable.push_back(i);
    }
  }
  if (!writable.empty()) {
    // Not by the list's order, which may differ from one daemon to the next.
    const std::size_t chosen = std::ranges::min(writable, {}, [&](std::size_t i) {
      return std::pair(probes[i].membership && !probes[i].membership->synced, probes[i].place);
    });
    return {chosen, probes[chosen].place};
  }
  if (failure != nullptr) {
    throw Error(failure->kind(), join(reasons, "; "), failure->origin())
        .with_detail(failure->detail());
  }
  throw Error(ErrorClass::ReadOnly, join(reasons, "; "), {.server = server.name});
}

}  // namespace weeklyd::deliver
