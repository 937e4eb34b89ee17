#pragma once

#include "drain/duty.h"
#include "drain/pacing/throttle.h"
#include "drain/refusals/trial.h"
#include "drain/reporter.h"

namespace weeklyd::drain {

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
  LedgerMemory ledger_memory;
  std::size_t fruitless_removals = 0;  ///< In a row.
};

}  // namespace weeklyd::drain
