#include "deliver/replay.h"

#include <fmt/core.h>

namespace weeklyd::deliver {
namespace {

/// Long enough for a consumer to try again under the replay's terms, and to ride out a blip.
constexpr auto kPatience = 3s;

void give_up_if_stuck(const QueueStatus& status, ReplayOrder& replay, TimePoint now) {
  if (replay.over()) return;
  if (status.state != State::Holding || status.failed_at < replay.began) {
    replay.holding_since.reset();
    return;
  }
  if (!replay.holding_since) replay.holding_since = now;
  // Only a new failure counts, since one try may take longer than that and still succeed.
  if (status.failed_at - *replay.holding_since > kPatience)
    replay.failure = fmt::format("{}; next: {}", status.reason, status.next_step);
}

void add(ReplayReport& report, const QueueStatus& status, const ReplayOrder& replay) {
  const std::uint64_t again = status.totals.redelivered - replay.before.redelivered;
  const std::uint64_t done = status.totals.removed - replay.before.removed + again;
  report.redelivered += again;
  report.done += done;
  report.written += status.totals.written - replay.before.written;
  report.dropped += status.totals.dropped - replay.before.dropped;
  report.dead += status.totals.dead - replay.before.dead;
  if (report.total && (replay.goal || replay.over())) {
    *report.total +=
        replay.over() ? done : *replay.goal - replay.before.removed + again + status.rows_to_rewind;
  } else {
    report.total.reset();
  }
  if (replay.gap)
    report.gaps.push_back(fmt::format(
        "{}: the journal lacks the rows delivered {}; that alerts until 'weeklyd clear-gap'",
        status.queue, replay.gap->describe()));
  report.over = report.over && replay.over();
  if (!replay.failure.empty())
    report.failures.push_back(fmt::format("{}: {}", status.queue, replay.failure));
  if (!replay.over() && status.state != State::Paused && report.waiting_for.empty()) {
    report.waiting_for = status.reason;
  }
}

}  // namespace

Replay::Replay(Env& env, QueueHandles queues, const ReplayRequest& request)
    : env_(env), queues_(std::move(queues)) {
  for (const auto& queue : queues_) {
    if (queue->replay.get())
      throw std::runtime_error(
          fmt::format("pipeline {} is being replayed already", queue->status.get().pipeline));
  }
  for (const auto& queue : queues_) {
    queue->rate_cap->with([&](RateCap& cap) { cap.set_replay_rate(request.rate); });
    queue->replay.set(ReplayOrder{env.now(), request.accept_dead, request.since, request.table,
                                  queue->status.get().totals});
  }
}

Replay::~Replay() {
  // The caps first: once the queues are free, another replay may set its own.
  for (const auto& queue : queues_)
    queue->rate_cap->with([](RateCap& cap) { cap.set_replay_rate(std::nullopt); });
  for (const auto& queue : queues_) queue->replay.set(std::nullopt);
}

ReplayReport Replay::poll() {
  ReplayReport report{.total = 0, .over = true};
  for (const auto& queue : queues_) {
    queue->replay.with([&](std::optional<ReplayOrder>& order) {
      const QueueStatus status = queue->status.get();
      if (queue->retired && !order->over()) order->failure = "a reload removed it";
      give_up_if_stuck(status, *order, env_.now());
      add(report, status, *order);
    });
  }
  return report;
}

std::optional<ReplayOrder> ReplayTracker::running() const {
  return handle_.replay.with(
      [](auto& order) { return order && !order->over() ? order : std::nullopt; });
}

bool ReplayTracker::notice(std::optional<Duration> paused_for, TimePoint asked_at) {
  return handle_.replay.with([&](std::optional<ReplayOrder>& order) {
    if (!order) return active_ = false;
    order->noticed = true;
    if (!order->over() && paused_for && *paused_for < asked_at - order->began)
      order->failure = "it was paused meanwhile";
    active_ = !order->over();
    return order->failure.empty();
  });
}

bool ReplayTracker::has_news() const {
  const auto order = running();
  return order.has_value() != active_ || (order && !order->noticed);
}

void ReplayTracker::follow(Tables& tables, Journal* journal) {
  const auto seen = running();
  if (!seen || !seen->noticed) return;
  std::string failure;
  if (seen->since) {
    failure = journal == nullptr ? "--since needs the journal, which is off"
                                 : journal->rewind_by(*seen->since + (env_.now() - seen->began),
                                                      seen->table, tables.writer().plan());
  }
  const bool rewinding = journal != nullptr && journal->owes_entries();
  const auto depth = seen->goal ? std::nullopt : tables.queue().depth(1s);
  const std::uint64_t removed = handle_.status.with([&](QueueStatus& status) {
    if (seen->since || !rewinding)
      status.rows_to_rewind = rewinding ? journal->rows_owed() + journal->fills().rows_owed() : 0;
    return status.totals.removed;
  });

  handle_.replay.with([&](std::optional<ReplayOrder>& order) {
    if (!order || order->began != seen->began) return;
    if (!failure.empty()) order->failure = failure;
    order->since.reset();
    if (journal != nullptr) order->gap = journal->entries().state().gap;
    if (depth) order->goal = removed + *depth;
    // Q4M's count can go wrong, so only a read may say that the queue is empty.
    order->finished |= !rewinding && order->goal > order->before.removed && removed >= order->goal;
  });
}

void ReplayTracker::found_empty() {
  handle_.replay.with([](std::optional<ReplayOrder>& order) {
    if (order && order->goal && !order->since) order->finished = true;
  });
}

std::size_t ReplayTracker::allowance() const {
  if (!active_) return std::numeric_limits<std::size_t>::max();
  const auto order = running();
  if (!order) return 0;
  // While a very deep queue is still being counted, one row at a time is surely within the goal.
  const std::uint64_t removed = handle_.status.get().totals.removed;
  return order->goal > removed ? *order->goal - removed : 1;
}

bool ReplayTracker::accepts_dead() const {
  const auto order = running();
  return order && order->accept_dead;
}

}  // namespace weeklyd::deliver
