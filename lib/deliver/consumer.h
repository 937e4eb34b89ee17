#pragma once

#include "core/heartbeat.h"
#include "deliver/crew.h"
#include "deliver/purger.h"

namespace weeklyd::deliver {

/// Drains one queue for as long as it runs. Whatever goes wrong, it lets go of what it had read,
/// leaves the rows in the queue, and tries again.
class Consumer {
 public:
  /// Borrows the first two.
  Consumer(const Assignment& assignment, Heartbeat& heartbeat, std::stop_token stop);

  /// Returns after a stop request, once the batch in flight is finished or has had its time.
  void run();

 private:
  void round();
  void hold(const Error& error);
  /// Sleeps, and keeps the queue's lock meanwhile.
  void rest(Duration length);
  bool on_duty();
  void retry_letters();
  /// Purges or rests if it is time to. Returns whether the next read may wait for a row: never in a
  /// replay, which an empty window ends.
  bool prepare_to_read();
  void deliver_window(bool patient);
  void on_wait();
  void drop_route();
  void let_go();

  const Assignment& assignment_;
  Heartbeat& heartbeat_;
  std::optional<TimePoint> give_up_at_;
  const mysql::Connection::OnWait on_wait_ = [this] { on_wait(); };
  mysql::WindowSize window_size_;
  bool rows_expected_ = true;
  bool awaiting_ = false;  ///< A wait for rows has begun, and none has ended well since.
  std::unique_ptr<QueueLink> link_;
  std::unique_ptr<Route> route_;  ///< Borrows `link_`.
  Crew crew_;
  Purger purger_{assignment_.pipeline};
};

}  // namespace weeklyd::deliver
