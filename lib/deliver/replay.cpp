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
  if (status.failed_at - *replay.holding_since > kPatience) replay.failure = status.reason;
}

void add(ReplayReport& report, const QueueStatus& status, const ReplayOrder& replay) {
  const std::uint64_t again = status.totals.redelivered - replay.before.redelivered;
  const std::uint64_t done = status.totals.removed - replay.before.removed + again;
  report.redelivered += again;
  report.done += done;
  report.written += status.totals.written - replay.before.written;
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
    queue->replay.set(
        ReplayOrder{env.now(), request.accept_dead, request.since, queue->status.get().totals});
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

}  // namespace weeklyd::deliver
