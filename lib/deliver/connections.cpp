#include "deliver/connections.h"

namespace weeklyd::deliver {

void Connections::connect_to_queue() {
  if (queue_server_) return;
  queue_host_ = hosts_.queue_host(on_wait_);
  queue_server_ = hosts_.connect_to_queue(queue_host_, on_wait_);
}

void Connections::connect_to_destination() {
  if (destination_) return;
  destination_host_ = hosts_.destination_host(on_wait_);
  destination_ = hosts_.connect_to_destination(destination_host_, on_wait_, abandoned_);
  abandoned_ = false;
}

bool Connections::queue_has_moved() {
  return queue_server_ && hosts_.queue_host(on_wait_) != queue_host_;
}

void Connections::check_hosts() {
  if (queue_has_moved() || hosts_.destination_host(on_wait_) != destination_host_)
    throw Outdated("another host has become the writable one");
}

void Connections::drop_queue_server() {
  queue_server_.reset();
  locked_ = false;
}

QueueServer& Connections::queue_server() {
  invariant(queue_server_ != nullptr, "the queue's server is connected before it is used");
  return *queue_server_;
}

Destination& Connections::destination() {
  invariant(destination_ != nullptr, "the destination is connected before it is used");
  return *destination_;
}

bool Connections::lock(std::chrono::seconds patience) {
  if (locked_) return true;
  ++tenure_;
  return locked_ = queue_server().lock(patience);
}

void Connections::unlock() {
  if (locked_) queue_server().unlock();
  locked_ = false;
}

void Connections::confirm_lock() {
  invariant(locked_, "only the holder of the queue's lock delivers");
  locked_ = queue_server().has_lock();
  if (!locked_) throw Outdated("the queue's lock was lost");
}

Duration Connections::commit() {
  const TimePoint start = env_.now();
  destination().commit();
  lock_patience_ = kLockPatience;
  return env_.now() - start;
}

void Connections::on_wait() {
  if (stopping()) {
    if (!give_up_at_) give_up_at_ = env_.now() + 2s;
    if (env_.now() > *give_up_at_) throw Stopped();
  }
  keep_alive();
  if (!queue_server_ || !destination_) return;
  const auto waiting = queue_server_->session().waiting_since();
  const auto locking = destination_->session().in_transaction_since();
  if (waiting && locking && env_.now() - std::max(*waiting, *locking) > lock_patience_) {
    lock_patience_ *= 2;
    destination_->session().interrupt();
  }
}

bool Connections::sleep(Duration length) {
  for (const TimePoint end = env_.now() + length; env_.now() < end; keep_alive()) {
    if (!env_.sleep(std::min<Duration>(end - env_.now(), 500ms), stop_)) break;
  }
  return !stopping();
}

void Connections::keep_alive() {
  beat_();
  if (queue_server_) queue_server_->session().keep_alive();
  if (destination_) destination_->session().keep_alive();
}

}  // namespace weeklyd::deliver
