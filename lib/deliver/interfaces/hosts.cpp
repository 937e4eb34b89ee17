#include "deliver/interfaces/hosts.h"

#include <algorithm>

#include "core/text.h"

namespace weeklyd::deliver {
namespace {

/// A node that has fallen silent, or is behind, may not have heard of the last change.
bool views_differ(const Probe& a, const Probe& b) {
  return a.membership && b.membership && a.membership->cluster == b.membership->cluster &&
         a.membership->view != b.membership->view && a.membership->synced && b.membership->synced &&
         abs(a.at - b.at) < kViewsSettle;
}

void require_one_cluster(const config::Server& server, std::span<const Probe> probes,
                         std::size_t first, std::size_t second) {
  const std::optional<Membership>& a = probes[first].membership;
  const std::optional<Membership>& b = probes[second].membership;
  const bool unseen = (a && a->view.empty()) || (b && b->view.empty());
  if (a && b && !unseen && a->cluster == b->cluster &&
      !views_differ(probes[first], probes[second]) && (a->view != b->view || a->seat != b->seat))
    return;
  const auto [why, advice] = [&] -> std::pair<std::string, std::string> {
    if (unseen) {
      return {fmt::format(", and user {} cannot see whether they are one group", server.user),
              "grant it SELECT on performance_schema.replication_group_members"};
    }
    if (a || b)
      return {", which are not in one cluster", "stop the wrong one, or take it out of the list"};
    return {"", "set read_only on all but one"};
  }();
  throw needs_person(fmt::format("server {} has several writable hosts, {} and {}{}; {}",
                                 server.name, server.addresses[first].label(),
                                 server.addresses[second].label(), why, advice))
      .with_advice(advice);
}

}  // namespace

bool views_differ(std::span<const Probe> probes) {
  return std::ranges::any_of(probes, [&](const Probe& a) {
    return std::ranges::any_of(probes, [&](const Probe& b) { return views_differ(a, b); });
  });
}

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
