#pragma once

#include <functional>
#include <list>

#include "core/threads.h"
#include "deliver/status.h"
#include "mysql/client/connection.h"
#include "mysql/client/hosts.h"

namespace weeklyd::service {

/// A reading older than this is not published: its server is hung or gone.
constexpr auto kBacklogLifetime = 3s;

/// A queue whose backlog is to be kept fresh, for as long as this exists.
struct Sampled {
  config::Pipeline pipeline;
  config::Queue queue;
  std::shared_ptr<deliver::QueueHandle> handle;
};

/// Reads the backlogs of one server's queues, once a second, on a few threads with a connection
/// each. It logs no fault: the consumers meet the same. Its methods are for one thread at a time.
class Samplers {
 public:
  static constexpr std::size_t kMostThreads = 4;

  /// Borrows `server`. With `sweeping`, it also ages out the journals that nobody serves.
  Samplers(const mysql::ServerWatch& server, bool sweeping)
      : server_(server), sweeping_(sweeping) {}

  /// Returns the heartbeat of the thread that will read `queue`, which lives as long as this does.
  const Heartbeat& add(const std::shared_ptr<const Sampled>& queue);
  /// Starts the threads that do not run yet, as far as the system has any.
  void start();

 private:
  using Queues = std::vector<std::weak_ptr<const Sampled>>;
  struct Thread {
    explicit Thread(Duration timeout) : heartbeat(timeout) {}

    Guarded<Queues> queues;
    Heartbeat heartbeat;
    std::jthread thread;
  };

  void run(Thread& self, bool sweeping, const std::stop_token& stop);
  /// Returns when to do so again.
  TimePoint sweep(mysql::Connection& connection);

  const mysql::ServerWatch& server_;
  bool sweeping_;
  Guarded<Queues> all_;
  std::list<Thread> threads_;
};

/// One step of ageing out the journals of queues that have left every configuration. Such a journal
/// may still be somebody's, so it must have been unserved for a week, and be neither locked, paused
/// nor rewinding; and it is trimmed by its own `keep`. `is_ours` names the queues to leave alone.
/// Returns whether it removed anything.
bool trim_abandoned_journals(mysql::Connection& connection,
                             const std::function<bool(const std::string& table)>& is_ours);

}  // namespace weeklyd::service
