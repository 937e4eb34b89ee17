#pragma once

#include "deliver/duty.h"
#include "deliver/letters/letter_keeper.h"
#include "deliver/pacing/throttle.h"
#include "deliver/refusals/trial.h"
#include "deliver/reporter.h"

namespace weeklyd::deliver {

/// The last batch, from its commit until it has left the queue. If it is found at the head again,
/// and nothing has been committed since, all that it still needs is its DELETE.
struct Undeleted {
  std::string fingerprints{};
  std::string commit{};     ///< See Route::last_commit().
  std::size_t at_once = 0;  ///< Halved by each failure, since size may be its cause.

  [[nodiscard]] std::size_t rows() const {
    return fingerprints.size() / mysql::Projection::kMatchBytesPerRow;
  }
};

/// The parts of a consumer that outlast its windows and its connections.
struct Crew {
  Crew(const Assignment& assignment, std::stop_token stop_token)
      : stop(std::move(stop_token)),
        reporter(assignment.status, stop),
        duty(assignment),
        throttle(assignment.pipeline, assignment.rate_cap, assignment.replicas) {}

  std::stop_token stop;
  Reporter reporter;
  Duty duty;
  Throttle throttle;
  Precedents precedents;
  RouteMemory route_memory;
  LetterKeeper letters;
  Undeleted undeleted;
  std::size_t fruitless_removals = 0;  ///< In a row.
};

}  // namespace weeklyd::deliver
