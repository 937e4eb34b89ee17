#pragma once

#include "bench/rig.h"

namespace weeklyd::test {

/// Tables of another shape than the shipped ones, under the same names. Both begin with an `id`.
struct OwnTables {
  Lines columns;
  /// The rest of row `n` in SQL, after its ID.
  std::function<std::string(long n)> values;
  std::function<long(long n)> id = [](long n) { return n; };
  std::string destination_keys{};  ///< As in ", KEY (a)".
  bool gaps = false;               ///< In an InnoDB queue's own numbers, after every third.

  /// Makes them anew, and fills the queue.
  void fill(Rig& rig, long rows) const;
  /// Fills, drains and checks them. `program` is another build of weeklyd, if it is not empty,
  /// and `keys` are the pipeline's.
  double rate(Rig& rig, long rows, const std::string& program = "",
              const std::string& keys = "") const;
};

}  // namespace weeklyd::test
