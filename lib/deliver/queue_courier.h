#pragma once

#include "deliver/courier.h"

namespace weeklyd::deliver {

/// Delivers one window of a queue. Each batch is journalled, and only then deleted, while the next
/// is being written.
class QueueCourier final : public Courier {
 public:
  QueueCourier(Route& route, Crew& crew, const mysql::Window& window)
      : Courier(route, crew, mysql::Retry::FromQueue), window_(window) {}

  /// Returns whether the whole window has left the queue.
  bool deliver();

 private:
  void announce(const std::string& pace) override { crew_.reporter.trying(pace); }
  std::optional<mysql::Checkpoint> prepare(Rows batch, const mysql::Attempt& attempt) override;
  bool catch_up() override;
  void settle(Rows batch, const mysql::Attempt& attempt) override;
  /// Deletes the rows at the head that an earlier window delivered.
  void delete_undeleted();
  void start_removal(Rows rows);
  [[noreturn]] void refused_removal(const Error& error, Rows rows);
  /// Of the accepted rows, in seconds, when the window was read.
  [[nodiscard]] std::vector<double> ages(Rows rows, const mysql::Attempt& attempt) const;

  const mysql::Window& window_;
  mysql::Removal removal_{};  ///< For the batch being committed, like the next.
  std::vector<double> ages_;
  Rows removing_ = Rows(window_.rows).take(0);  ///< By the DELETE in flight.
};

}  // namespace weeklyd::deliver
