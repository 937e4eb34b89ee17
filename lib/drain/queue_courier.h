#pragma once

#include "drain/courier.h"

namespace weeklyd::drain {

/// Delivers one window of a queue. Each batch is journalled, and only then deleted, while the next
/// is being written.
class QueueCourier final : public Courier {
 public:
  QueueCourier(Route& route, Crew& crew, const queue::Window& window)
      : Courier(route, crew, store::Retry::FromQueue), window_(window) {}

  /// Returns whether the whole window has left the queue.
  bool deliver();

 private:
  void announce(const std::string& pace) override { crew_.reporter.trying(pace); }
  std::optional<weekly::Checkpoint> prepare(db::Rows batch,
                                            const weekly::Attempt& attempt) override;
  bool catch_up() override;
  void settle(db::Rows batch, const weekly::Attempt& attempt) override;
  /// Deletes the rows at the head that an earlier window delivered.
  void delete_undeleted();
  void start_removal(db::Rows rows);
  [[noreturn]] void refused_removal(const db::Error& error, db::Rows rows);
  /// Of the accepted rows, in seconds, when the window was read.
  [[nodiscard]] std::vector<double> ages(db::Rows rows, const weekly::Attempt& attempt) const;

  const queue::Window& window_;
  queue::Removal removal_{};  ///< For the batch being committed, like the next.
  std::vector<double> ages_;
  db::Rows removing_ = db::Rows(window_.rows).take(0);  ///< By the DELETE in flight.
};

}  // namespace weeklyd::drain
