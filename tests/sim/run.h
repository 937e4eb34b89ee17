#pragma once

#include "sim/checker.h"

namespace weeklyd::sim {

struct Outcome {
  std::uint64_t digest = 0;
  std::string failure{};     ///< Empty if every promise was kept.
  std::string last_steps{};  ///< Before the failure.
};

/// One world from start to end: some hundreds of faults, and then the drain that must follow.
/// It adds to `counts`. With `verbose`, it prints every step.
Outcome run(std::uint64_t seed, bool verbose, Counts& counts);

}  // namespace weeklyd::sim
