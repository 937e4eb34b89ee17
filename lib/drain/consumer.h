#pragma once

#include "base/heartbeat.h"
#include "drain/courier.h"

namespace weeklyd::drain {

/// Drains one queue for as long as it runs. Whatever goes wrong, it lets go of what it had read,
/// leaves the rows in the queue, and tries again.
class Consumer {
 public:
  /// Borrows all three.
  Consumer(const Assignment& assignment, Guarded<QueueStatus>& status, Heartbeat& heartbeat,
           std::stop_token stop);

  /// Returns after a stop request, once the batch in flight is finished or has had its time.
  void run();

 private:
  void round();
  bool take_lock();
  void pulse();
  void let_go();

  const Assignment& assignment_;
  Heartbeat& heartbeat_;
  std::stop_token stop_;
  std::optional<TimePoint> give_up_at_;
  Reporter reporter_;
  Experience experience_;
  queue::WindowSize window_size_;
  bool rows_expected_ = true;
  std::unique_ptr<QueueLink> link_;
  std::unique_ptr<Route> route_;  ///< Borrows `link_`.
};

}  // namespace weeklyd::drain
