#pragma once

#include "drain/reporter.h"
#include "drain/route.h"
#include "drain/trial.h"

namespace weeklyd::drain {

/// What a consumer remembers from one window to the next, and across reconnections.
struct Experience {
  Precedents precedents;
  std::size_t fruitless_removals = 0;  ///< In a row.
};

/// Carries one window along a route, batch by batch: write, confirm the lock, commit, keep the
/// dead letters, and only then delete, while the next batch is being written.
class Courier {
 public:
  Courier(Route& route, Experience& experience, Reporter& reporter, const queue::Window& window)
      : route_(route), experience_(experience), reporter_(reporter), window_(window) {}

  /// Returns whether the whole window has left the queue. Whatever has not, also after a throw, is
  /// to be read again. After a throw, drop the route.
  bool deliver(const std::stop_token& stop);

 private:
  /// How many of `rest` were settled; 0 if the window has to be read again.
  std::size_t deliver_batch(db::Rows rest);
  /// Leaves open a transaction that may be committed. Empty if the window has to be read again.
  std::optional<weekly::Attempt> write(db::Rows rest);
  void keep_dead_letters(db::Rows rows, const weekly::Attempt& attempt);
  [[nodiscard]] Latencies latencies(db::Rows rows, const weekly::Attempt& attempt) const;
  /// Whether every row of the removal in flight went.
  bool finish_removal();

  Route& route_;
  Experience& experience_;
  Reporter& reporter_;
  const queue::Window& window_;
  std::size_t removing_ = 0;  ///< Rows of the DELETE in flight.
  bool settled_any_ = false;
};

}  // namespace weeklyd::drain
