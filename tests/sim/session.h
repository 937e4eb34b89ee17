#pragma once

#include "sim/machine.h"

namespace weeklyd::sim {

/// The client's side of a session with a Machine. It spends the time that calls take, and makes
/// them fail.
class FakeSession final : public deliver::Session {
 public:
  /// Connects.
  FakeSession(Machine& machine, deliver::OnWait on_wait);
  FakeSession(const FakeSession&) = delete;
  FakeSession& operator=(const FakeSession&) = delete;
  ~FakeSession() override;

  /// One round trip, in which the server spends `cost` and then runs `effect`.
  template <typename Effect>
  auto call(Call call, Effect effect, Duration cost = {}) {
    const std::optional<Fault> fault = send(call, cost);
    if (fault && !fault->after_effect) meet(*fault);
    if constexpr (std::is_void_v<decltype(effect())>) {
      effect();
      if (fault) meet(*fault);
    } else {
      auto result = effect();
      if (fault) meet(*fault);
      return result;
    }
  }

  /// The first half of call(). Returns the fault that the caller is to meet().
  std::optional<Fault> send(Call call, Duration cost = {});
  [[noreturn]] void meet(const Fault& fault);
  [[noreturn]] void refuse(const Error& error);
  /// Within a call: the server works, or waits, for so long.
  void wait(Duration length);
  /// Refuses if the server takes no writes.
  void require_writable();

  void keep_alive() override;
  [[nodiscard]] std::optional<TimePoint> waiting_since() const override { return waiting_since_; }
  [[nodiscard]] std::optional<TimePoint> in_transaction_since() const override;
  void interrupt() override;
  /// A statement has been refused, though the call goes on.
  void note_failure() { failed_ = true; }
  bool resume() { return std::exchange(interrupted_, false); }
  [[nodiscard]] bool failed() const override { return failed_; }
  void recover_from(const Error& error) override;
  [[nodiscard]] const std::string& place() const override { return machine_.place; }

  [[nodiscard]] const std::shared_ptr<Link>& link() const { return link_; }

  bool in_transaction = false;
  bool reply_pending = false;  ///< To make another call meanwhile is a bug.

 private:
  Machine& machine_;
  deliver::OnWait on_wait_;
  std::shared_ptr<Link> link_;
  TimePoint requested_at_;
  std::optional<TimePoint> waiting_since_;
  bool interrupted_ = false;
  bool failed_ = false;
};

}  // namespace weeklyd::sim
