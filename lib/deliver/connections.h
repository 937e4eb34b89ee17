#pragma once

#include <boost/core/noncopyable.hpp>

#include "core/env.h"
#include "deliver/interfaces/hosts.h"

namespace weeklyd::deliver {

/// A consumer's session with its queue's server, and the one with its destination. While one of
/// them is awaited it keeps the other alive, so that a slow server does not make the other, or the
/// watchdog, take us for dead. Borrows `env` and `hosts`.
class Connections : boost::noncopyable {
 public:
  /// `beat` is called as long as the thread is making its rounds. Two seconds after `stop` is
  /// requested, any wait for a server throws Stopped.
  Connections(
      Env& env, Hosts& hosts, std::stop_token stop = {}, std::function<void()> beat = [] {})
      : env_(env), hosts_(hosts), stop_(std::move(stop)), beat_(std::move(beat)) {}

  /// Each connects to its server's one writable host, unless it is connected.
  void connect_to_queue();
  void connect_to_destination();
  /// Whether the queue's server has a session, and another host has become the writable one.
  bool queue_has_moved();
  /// Throws unless the sessions still go to their servers' one writable host.
  void check_hosts();
  void drop_queue_server();
  void drop_destination() { destination_.reset(); }
  /// The destination's session is lost, and may still be running a statement.
  void abandon_destination() { abandoned_ |= destination_ != nullptr; }

  QueueServer& queue_server();
  Destination& destination();
  [[nodiscard]] const Host& destination_host() const { return destination_host_; }
  [[nodiscard]] bool queue_server_failed() const {
    return queue_server_ && queue_server_->session().failed();
  }

  /// Takes the queue's lock, waiting up to `patience` for its holder. Returns whether it is ours.
  bool lock(std::chrono::seconds patience);
  void unlock();
  /// Asks the server, and throws Outdated unless the lock is still ours.
  void confirm_lock();
  [[nodiscard]] bool locked() const { return locked_; }
  /// Changes each time that the lock is taken. While it does not, nobody else has used the queue.
  [[nodiscard]] std::uint64_t tenure() const { return tenure_; }

  /// Commits the destination's transaction, and returns how long that took.
  Duration commit();

  /// The sessions' OnWait. Call it also in the course of any long work.
  void on_wait();
  /// Keeps the sessions alive meanwhile. Returns false, and early, if a stop is requested.
  bool sleep(Duration length);
  [[nodiscard]] const std::stop_token& stop() const { return stop_; }
  [[nodiscard]] bool stopping() const { return stop_.stop_requested(); }

 private:
  static constexpr Duration kLockPatience = 1s;

  void keep_alive();

  Env& env_;
  Hosts& hosts_;
  std::stop_token stop_;
  std::function<void()> beat_;
  const OnWait on_wait_ = [this] { on_wait(); };
  std::optional<TimePoint> give_up_at_;

  Host queue_host_;
  std::unique_ptr<QueueServer> queue_server_;
  bool locked_ = false;
  std::uint64_t tenure_ = 0;

  Host destination_host_;
  std::unique_ptr<Destination> destination_;
  bool abandoned_ = false;
  /// How long rows may stay locked in the destination while the queue's server is awaited. It
  /// doubles while batches are interrupted, so that a slow server stalls nothing for good.
  Duration lock_patience_ = kLockPatience;
};

}  // namespace weeklyd::deliver
