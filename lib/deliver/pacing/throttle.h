#pragma once

#include "core/env.h"
#include "core/threads.h"
#include "deliver/interfaces/hosts.h"
#include "deliver/pacing/pace.h"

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

/// All that may slow one consumer down: its pipeline's cap, slow commits, and replicas.
class Throttle {
 public:
  struct Slot {
    std::size_t rows;
    TimePoint start;
    std::string reason;  ///< Why it is held back; empty if it is not.
  };

  /// Borrows all that it is given.
  Throttle(Env& env, Hosts& hosts, const config::Pipeline& pipeline, Guarded<RateCap>& cap);

  /// The most rows worth reading at once.
  [[nodiscard]] std::size_t window_rows() const;

  /// How many of the first `rows` make the next batch, and when it may start.
  Slot book(Rows rows);
  /// How many rows book() would give, if nothing can hold them back.
  [[nodiscard]] std::optional<std::size_t> unhindered(Rows rows) const;

  /// The batch of `slot` has been written as `attempt`, and its `commit` took so long.
  void observe(const Slot& slot, const Attempt& attempt, Duration commit);
  /// A batch has failed with `error`.
  void failed(const Error& error);
  /// Rows that were booked are still dead letters, and do not count against the cap.
  void refund(std::size_t rows) {
    cap_.with([rows](RateCap& cap) { cap.refund(rows); });
  }
  /// Whether the next batch would have to wait.
  [[nodiscard]] bool holds_back() const;
  /// The most rows for a batch, whatever they are.
  [[nodiscard]] std::size_t batch_rows() const;
  Pacer& pacer() { return pacer_; }

  /// Why no row may go until a replica has caught up. Throws Error if it will not by itself.
  [[nodiscard]] std::optional<std::string> lagging_replica(const Session& destination) const;

 private:
  [[nodiscard]] std::size_t batch_of(Rows rows) const;

  Env& env_;
  Hosts& hosts_;
  const config::Pipeline& pipeline_;
  Guarded<RateCap>& cap_;
  Pacer pacer_;
  TimePoint rested_at_;
  TimePoint capped_at_;  ///< When the cap last delayed a batch.
};

}  // namespace weeklyd::deliver
