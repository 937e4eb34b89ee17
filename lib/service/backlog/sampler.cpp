#include "service/backlog/sampler.h"

#include <algorithm>
#include <map>

#include "core/system.h"
#include "mysql/client/connection.h"
#include "service/backlog/estimates.h"
#include "service/backlog/gauge.h"

namespace weeklyd::service {
namespace {

using Queues = std::vector<std::weak_ptr<const Sampled>>;

std::vector<std::shared_ptr<const Sampled>> living(Guarded<Queues>& queues) {
  return queues.with([](Queues& all) {
    std::erase_if(all, [](const auto& queue) { return queue.expired(); });
    std::vector<std::shared_ptr<const Sampled>> alive;
    for (const auto& queue : all) {
      if (auto owned = queue.lock()) alive.push_back(std::move(owned));
    }
    return alive;
  });
}

void publish(const Sampled& queue, const deliver::Backlog& backlog) {
  queue.handle->status.with([&](deliver::QueueStatus& status) { status.backlog = backlog; });
}

/// One thread's connection, and what it has learnt of each of its queues.
class Session {
 public:
  Session(const mysql::ServerWatch& server, mysql::Connection::OnWait on_wait)
      : server_(server), on_wait_(std::move(on_wait)) {}

  mysql::Connection& connect() {
    const mysql::Host host = server_.readable_host(on_wait_);
    if (host != host_) disconnect();
    if (!connection_) {
      connection_.emplace(server_.server(), server_.server().addresses[host.index],
                          server_.options(host, on_wait_));
      connection_->run("SET autocommit = 1 /*!50503 , lock_wait_timeout = 1 */");
      connection_->allow_idling();
      host_ = host;
    }
    return *connection_;
  }

  void disconnect() {
    for (auto& [queue, reading] : readings_) reading.gauge.reset();
    connection_.reset();
  }

  /// Reads those of `queues` that are due, and returns when the next is. After a throw, disconnect.
  TimePoint read(const std::vector<std::shared_ptr<const Sampled>>& queues) {
    std::erase_if(readings_, [](const auto& entry) { return entry.first.expired(); });
    TimePoint next = TimePoint::max();
    for (const auto& queue : queues) {
      Reading& reading = readings_[queue];
      on_wait_();
      if (Clock::now() >= reading.due) read(*queue, reading, Duration(500ms) / std::ssize(queues));
      next = std::min(next, reading.due);
    }
    return next;
  }

 private:
  struct Reading {
    FirstSeen first_seen;
    Flow flow;
    std::optional<Gauge> gauge;
    TimePoint due;
  };

  void read(const Sampled& queue, Reading& reading, Duration budget) {
    const auto totals = [&] {
      return queue.handle->status.with([](deliver::QueueStatus& status) { return status.totals; });
    };
    mysql::Connection& connection = connect();
    reading.due = Clock::now() + 1s;
    try {
      if (!reading.gauge) reading.gauge.emplace(connection, queue.pipeline, queue.queue);
      deliver::Backlog backlog =
          reading.gauge->read(reading.first_seen, [&] { return totals().removed; }, budget);
      reading.flow.update(backlog, totals().delivered());
      publish(queue, backlog);
    } catch (const Outdated&) {
      reading.gauge.reset();
      reading.due = Clock::now() + 10ms;
    } catch (const Error& error) {
      connection.recover_from(error);
      reading.gauge.reset();
      publish(queue, {});
      // However many tables are locked, the waits for them leave time for the others.
      if (error.kind() == ErrorClass::Contention) {
        reading.due = std::max(Clock::now(), last_wait_) + 2s;
        last_wait_ = reading.due;
      }
    }
  }

  const mysql::ServerWatch& server_;
  mysql::Connection::OnWait on_wait_;
  mysql::Host host_;
  std::optional<mysql::Connection> connection_;
  std::map<std::weak_ptr<const Sampled>, Reading, std::owner_less<>> readings_;
  TimePoint last_wait_;  ///< The latest that a locked table is due.
};

}  // namespace

const Heartbeat& Samplers::add(const std::shared_ptr<const Sampled>& queue) {
  const auto load = [](Thread& thread) { return living(thread.queues).size(); };
  auto thread = std::ranges::min_element(threads_, {}, load);
  if (thread == threads_.end() || (load(*thread) > 0 && threads_.size() < kMostThreads))
    thread = threads_.emplace(threads_.end(), server_.server().timeout);
  for (Guarded<Queues>* queues : {&thread->queues, &all_})
    queues->with([&](Queues& list) { list.push_back(queue); });
  return thread->heartbeat;
}

void Samplers::start() {
  for (Thread& thread : threads_) {
    const bool sweeping = sweeping_ && &thread == &threads_.front();
    const auto work = [this, &thread, sweeping](const std::stop_token& stop) {
      run(thread, sweeping, stop);
    };
    if (start_thread(thread.thread, work)) thread.heartbeat.beat();  // A restart would not help.
  }
}

void Samplers::run(Thread& self, bool sweeping, const std::stop_token& stop) {
  const auto on_wait = [&, check_stop = mysql::until(stop)] {
    self.heartbeat.beat();
    check_stop();
  };
  Session session(server_, on_wait);
  TimePoint sweep_at = sweeping ? TimePoint() : TimePoint::max();
  for (TimePoint next; sleep_for(std::clamp<Duration>(next - Clock::now(), 0s, 500ms), stop);) {
    const auto queues = living(self.queues);
    try {
      on_wait();
      next = session.read(queues);
      if (Clock::now() >= sweep_at && !living(all_).empty()) sweep_at = sweep(session.connect());
      if (queues.empty()) session.disconnect();
    } catch (const std::exception&) {
      session.disconnect();
      for (const auto& queue : queues) {
        if (!stop.stop_requested()) publish(*queue, {});
      }
      next = Clock::now() + 500ms;
    }
  }
}

TimePoint Samplers::sweep(mysql::Connection& connection) {
  const auto is_ours = [queues = living(all_)](const std::string& table) {
    return std::ranges::any_of(queues,
                               [&](const auto& one) { return one->queue.table.name == table; });
  };
  try {
    return Clock::now() + (trim_abandoned_journals(connection, is_ours) ? 1s : 1min);
  } catch (const Error&) {
    return Clock::now() + 10min;
  }
}

}  // namespace weeklyd::service
