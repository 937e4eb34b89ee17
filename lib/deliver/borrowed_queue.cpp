#include "deliver/borrowed_queue.h"

#include "deliver/lock_policy.h"

namespace weeklyd::deliver {

BorrowedQueue::BorrowedQueue(Env& env, Hosts& hosts, Connections& connections,
                             const config::Pipeline& pipeline, const config::Queue& queue)
    : connections_(connections),
      pipeline_(pipeline),
      queue_(queue),
      log_(env, pipeline.name + ' ' + queue.table.label()) {
  hosts.destination_host([&] { connections.on_wait(); });
  await_lock(env, connections.queue_server(), pipeline, queue, true);
  connections.lock(0s);
  tables_.emplace(connections, pipeline, queue);
  if (!pipeline.journal) {
    Entries::discard(connections.queue_server().journal());
    return;
  }
  journal_ = std::make_unique<Journal>(env, pipeline, connections, log_);
  const TimePoint deadline = env.now() + 30s;
  while (const auto reason = journal_->open()) {
    if (env.now() > deadline) throw std::runtime_error("try again later: " + *reason);
    connections.sleep(100ms);
  }
}

void BorrowedQueue::reconnect() {
  journal_.reset();
  tables_.reset();
  connections_.abandon_destination();
  connections_.drop_destination();
  tables_.emplace(connections_, pipeline_, queue_);
}

}  // namespace weeklyd::deliver
