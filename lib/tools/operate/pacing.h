#pragma once

#include <list>

#include "deliver/pacing/throttle.h"

namespace weeklyd::operate {

/// A pipeline's pacing, for a command that writes to its destination itself. Borrows `pipeline`.
class Pacing {
 public:
  /// `rate` is a further cap.
  explicit Pacing(const config::Pipeline& pipeline,
                  std::optional<std::uint64_t> rate = std::nullopt);

  /// Waits, calling `on_wait`, until some of the first `rows` may go to `destination`. A wait for a
  /// replica is logged.
  deliver::Throttle::Slot await(Rows rows, const mysql::Connection& destination,
                                const mysql::Connection::OnWait& on_wait);

  deliver::Throttle& throttle() { return throttle_; }
  Guarded<deliver::RateCap>& cap() { return cap_; }

 private:
  std::vector<const mysql::ServerWatch*> watch(const std::vector<config::Server>& replicas);

  mysql::HandshakeLimits limits_;
  std::list<mysql::ServerWatch> replicas_;
  Guarded<deliver::RateCap> cap_;
  deliver::Throttle throttle_;
};

}  // namespace weeklyd::operate
