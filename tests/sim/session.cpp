#include "sim/session.h"

#include "sim/observer.h"

namespace weeklyd::sim {

FakeSession::FakeSession(Machine& machine, deliver::OnWait on_wait)
    : machine_(machine),
      on_wait_(std::move(on_wait)),
      link_(std::make_shared<Link>(
          Link{machine, machine.boot, machine.scheduler.now(), machine.scheduler.current()})) {
  machine.observer.connected();
  link_->closed = !machine.up();
  call(Call::kConnect, [] {}, 2 * machine.round_trip);
}

FakeSession::~FakeSession() {
  // A server that is busy with a statement does not notice that its client has left.
  const bool unnoticed = link_->last_heard > machine_.scheduler.now() ||
                         (link_->process != nullptr && link_->process->vanished);
  link_->closed |= !unnoticed;
}

std::optional<Fault> FakeSession::send(Call call, Duration cost) {
  Scheduler& scheduler = machine_.scheduler;
  if (interrupted_) throw Interrupted();
  if (reply_pending || waiting_since_)
    scheduler.fail("a session was used while a reply was unread");
  scheduler.trace.call(scheduler.now() - Scheduler::kStart,
                       link_->process != nullptr ? link_->process->name : place(), name_of(call));
  requested_at_ = scheduler.now();
  if (!link_->alive()) meet({Fault::kCut});

  std::optional<Fault> fault = machine_.fault_for(call);
  if (fault && fault->kind == Fault::kSlow) {
    cost += scheduler.random.between(0s, Duration(machine_.config.timeout) / 2);
    fault.reset();
  }
  cost += std::max(machine_.frozen_until - scheduler.now(), Duration());
  if (cost > machine_.config.timeout) {
    wait(machine_.config.timeout);
    link_->last_heard = requested_at_ + std::min<Duration>(cost, 2 * machine_.config.timeout);
    machine_.observer.doubt(false);
    refuse(machine_.error_for(Fault::kHang));
  }
  wait(cost + scheduler.random.between(machine_.round_trip, machine_.round_trip * 5 / 4));
  return fault;
}

void FakeSession::wait(Duration length) {
  Scheduler& scheduler = machine_.scheduler;
  const TimePoint end = scheduler.now() + length;
  if (link_->alive()) link_->last_heard = end;
  waiting_since_ = requested_at_;
  try {
    for (scheduler.sleep(std::min<Duration>(length, 100ms));
         scheduler.now() < end && link_->alive();
         scheduler.sleep(std::min<Duration>(end - scheduler.now(), 250ms))) {
      if (on_wait_) on_wait_();
    }
  } catch (const std::exception&) {
    waiting_since_.reset();
    failed_ = link_->closed = true;
    throw;
  }
  waiting_since_.reset();
  if (!link_->alive()) meet({Fault::kCut});
}

void FakeSession::meet(const Fault& fault) {
  if (fault.kind == Fault::kHang) wait(machine_.config.timeout);
  link_->closed |= fault.kind == Fault::kHang || fault.kind == Fault::kCut;
  refuse(machine_.error_for(fault.kind));
}

void FakeSession::refuse(const Error& error) {
  failed_ = true;
  throw error;
}

void FakeSession::require_writable() {
  if (!machine_.read_only()) return;
  machine_.observer.doubt(false);
  refuse(machine_.error_for(Fault::kReadOnly));
}

void FakeSession::keep_alive() {
  if (link_->alive()) link_->last_heard = std::max(link_->last_heard, machine_.scheduler.now());
}

std::optional<TimePoint> FakeSession::in_transaction_since() const {
  const bool open = in_transaction || reply_pending || waiting_since_;
  return open && !interrupted_ ? std::optional(requested_at_) : std::nullopt;
}

void FakeSession::interrupt() {
  if (waiting_since_) link_->closed = true;
  interrupted_ = !waiting_since_;
  in_transaction = reply_pending = false;
}

void FakeSession::recover_from(const Error& error) {
  if (error.kind() == ErrorClass::Connection || error.kind() == ErrorClass::ReadOnly) throw error;
  call(Call::kRollBack, [this] { in_transaction = false; });
  failed_ = false;
}

}  // namespace weeklyd::sim
