#include "deliver/pacing/throttle.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include "core/text.h"
#include "core/units.h"
#include "deliver/refusals/verdict.h"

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

constexpr std::size_t kBatchBytes = 3 * kMiB;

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

Throttle::Throttle(Env& env, Hosts& hosts, const config::Pipeline& pipeline, Guarded<RateCap>& cap)
    : env_(env),
      hosts_(hosts),
      pipeline_(pipeline),
      cap_(cap),
      pacer_(pipeline.target_commit_time, pipeline.to.server.timeout) {}

std::size_t Throttle::batch_rows() const {
  return std::min(cap_.get().batch_rows(), pacer_.batch_rows());
}

std::size_t Throttle::window_rows() const {
  return std::max(16 * batch_rows(), RefusalHistory::reach(pipeline_.to.routes()));
}

std::size_t Throttle::batch_of(Rows rows) const {
  if (pacer_.measuring()) return rows.take(1).size();
  return rows.take(pacer_.batch_rows()).take_bytes(kBatchBytes).size();
}

std::optional<std::size_t> Throttle::unhindered(Rows rows) const {
  if (cap_.get().rate() || pacer_.rest() > Duration() || pacer_.wants_exact_time())
    return std::nullopt;
  return batch_of(rows);
}

Throttle::Slot Throttle::book(Rows rows) {
  const TimePoint now = env_.now();
  Slot slot{batch_of(rows), std::max(now, rested_at_), ""};
  if (rested_at_ > now) {
    slot.reason =
        fmt::format("a commit took {}, over target_commit_time; resting {} between batches of {}",
                    format_duration(pacer_.last_slow()), format_duration(pacer_.rest()),
                    count_of(pacer_.batch_rows(), "row"));
  }
  cap_.with([&](RateCap& cap) {
    slot.rows = std::min(slot.rows, cap.batch_rows());
    const TimePoint free = cap.book(slot.rows, slot.start);
    if (free > slot.start) slot.start = capped_at_ = free;
    // One batch that is not delayed does not end the state.
    if (const auto rate = cap.rate(); rate && slot.reason.empty() && now < capped_at_ + 1s) {
      slot.reason = fmt::format("capped at {}/s", count_of(*rate, "row"));
    }
  });
  return slot;
}

void Throttle::observe(const Slot& slot, const Attempt& attempt, Duration commit) {
  const std::size_t rows = attempt.rows;
  const TimePoint now = env_.now();
  if (rows > slot.rows) cap_.with([&](RateCap& cap) { cap.book(rows - slot.rows, now); });
  pacer_.observe({rows, attempt.busy, attempt.requests, commit, attempt.started_early});
  rested_at_ = now + pacer_.rest();
}

void Throttle::failed(const Error& error) {
  if (error.origin().server == pipeline_.to.server.name && error.origin().timed_out)
    pacer_.timed_out();
}

bool Throttle::holds_back() const {
  const TimePoint now = env_.now();
  return std::max(rested_at_, cap_.get().book(0, now)) > now;
}

std::optional<std::string> Throttle::lagging_replica(const Session& destination) const {
  for (std::size_t i = 0; i < pipeline_.replicas.size(); ++i) {
    const auto trouble =
        replica_trouble(pipeline_.replicas[i], hosts_.probes_of_replica(i),
                        pipeline_.max_replica_lag, destination.place(), env_.now());
    if (!trouble) continue;
    if (trouble->mends_itself) return trouble->reason;
    throw needs_person(trouble->reason)
        .with_advice("mend the replica, or take it out of 'replicas' and reload");
  }
  return std::nullopt;
}

}  // namespace weeklyd::deliver
