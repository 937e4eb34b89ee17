#include "tools/idgen/dispenser.h"

#include <algorithm>
#include <utility>

#include "core/log.h"
#include "mysql/client/connection.h"

namespace weeklyd::idgen {
namespace {

constexpr auto kPatience = 1500ms;

}  // namespace

Dispenser::Dispenser(config::Idgen config)
    : config_(std::move(config)),
      heartbeat_(config_.table.server.timeout),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Dispenser::ask(std::uint64_t count, Reply reply) {
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back({count, std::move(reply)});
  }
  wake_.notify_one();
}

void Dispenser::run(const std::stop_token& stop) {
  try {
    while (!stop.stop_requested()) {
      heartbeat_.beat();
      serve(stop);
      std::unique_lock lock(mutex_);
      wake_.wait_for(lock, stop, 500ms, [this] { return !waiting_.empty(); });
      batch_ = std::exchange(waiting_, {});
    }
  } catch (const Stopped&) {
    return;
  }
}

void Dispenser::serve(const std::stop_token& stop) {
  batch_began_ = Clock::now();
  const auto failure = attempt(batch_, stop);
  if (!failure) return;
  if (failure->kind() != ErrorClass::Row) return refuse(batch_, *failure);
  // The last IDs of the range may be enough for the smaller requests.
  std::ranges::stable_sort(batch_, {}, &Request::count);
  for (std::span<Request> rest = batch_; !rest.empty(); rest = rest.subspan(1)) {
    if (const auto error = attempt(rest.first(1), stop)) return refuse(rest, *error);
  }
}

std::optional<Error> Dispenser::attempt(std::span<Request> requests, const std::stop_token& stop) {
  // An old connection may have died unseen. To try again on a new one can only skip IDs.
  for (;;) {
    const bool fresh = !pot_;
    try {
      if (fresh) {
        pot_.emplace(config_, mysql::Connection::Options{.on_wait = [this, stop] { on_wait(stop); },
                                                         .limit = limit_,
                                                         .patient = true});
      }
      requests.empty() ? pot_->verify() : take_for(requests);
      break;
    } catch (const Error& error) {
      pot_.reset();
      if (fresh) return error;
    }
  }
  const bool recovered = status_.with([](Status& status) {
    status.server_up = true;
    return !std::exchange(status.problem, "").empty();
  });
  if (recovered) log::info("giving out IDs again");
  return std::nullopt;
}

void Dispenser::take_for(std::span<Request> requests) {
  std::uint64_t total = 0;
  for (const Request& request : requests) total += request.count;
  std::uint64_t next = pot_->take(total);
  status_.with([total](Status& status) {
    status.ids += total;
    ++status.updates;
  });
  for (Request& request : requests) {
    if (request.reply) std::exchange(request.reply, nullptr)(next);
    next += request.count;
  }
}

void Dispenser::on_wait(const std::stop_token& stop) {
  heartbeat_.beat();
  if (stop.stop_requested()) throw Stopped();
  if (Clock::now() - batch_began_ < kPatience) return;
  const Error why(ErrorClass::Connection,
                  fmt::format("server {} does not answer", config_.table.server.name));
  refuse(batch_, why);
  std::unique_lock lock(mutex_);
  Requests later = std::exchange(waiting_, {});
  lock.unlock();
  refuse(later, why);
}

void Dispenser::refuse(std::span<Request> requests, const Error& why) {
  const bool news = status_.with([&why](Status& status) {
    status.server_up = why.kind() != ErrorClass::Connection;
    return std::exchange(status.problem, why.what()) != why.what();
  });
  if (news) log::error("no IDs can be given out: {}", why.what());
  for (Request& request : requests) {
    if (request.reply) std::exchange(request.reply, nullptr)(why);
  }
}

}  // namespace weeklyd::idgen
