#pragma once

#include <list>

#include "drain/pacing/throttle.h"

namespace weeklyd::operate {

/// A pipeline's pacing, for a command that writes to its destination itself. Borrows `pipeline`.
class Pacing {
 public:
  /// `rate` is a further cap.
  explicit Pacing(const config::Pipeline& pipeline,
                  std::optional<std::uint64_t> rate = std::nullopt);

  /// Waits, calling `pulse`, until some of the first `rows` may go to `destination`. A wait for a
  /// replica is logged.
  drain::Throttle::Slot await(db::Rows rows, const db::Connection& destination,
                              const db::Connection::Pulse& pulse);

  drain::Throttle& throttle() { return throttle_; }
  Guarded<drain::RateCap>& cap() { return cap_; }

 private:
  std::vector<const db::ServerWatch*> watch(const std::vector<config::Server>& replicas);

  db::HandshakeLimits limits_;
  std::list<db::ServerWatch> replicas_;
  Guarded<drain::RateCap> cap_;
  drain::Throttle throttle_;
};

}  // namespace weeklyd::operate
