#include "service/replay.h"

#include <fmt/core.h>

namespace weeklyd::service {
namespace {

/// Long enough for a consumer to try again under the replay's terms, and to ride out a blip.
constexpr auto kPatience = 3s;

void give_up_if_stuck(deliver::QueueStatus& status, deliver::ReplayProgress& replay,
                      TimePoint now) {
  if (replay.over()) return;
  if (status.retired) replay.failure = "a reload removed it";
  if (status.state != deliver::State::Holding || status.failed_at < replay.began) {
    replay.holding_since.reset();
    return;
  }
  if (!replay.holding_since) replay.holding_since = now;
  // Only a new failure counts, since one try may take longer than that and still succeed.
  if (status.failed_at - *replay.holding_since > kPatience) replay.failure = status.reason;
}

void add(ReplayReport& report, const deliver::QueueStatus& status,
         const deliver::ReplayProgress& replay) {
  const std::uint64_t again = status.totals.redelivered - replay.redelivered_before;
  const std::uint64_t done = status.totals.removed - replay.removed_before + again;
  report.redelivered += again;
  report.done += done;
  report.written += status.totals.written - replay.written_before;
  report.dead += status.totals.dead - replay.dead_before;
  if (report.total && (replay.goal || replay.over())) {
    *report.total +=
        replay.over() ? done : *replay.goal - replay.removed_before + again + status.rows_to_rewind;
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
  if (!replay.over() && status.state != deliver::State::Paused && report.waiting_for.empty()) {
    report.waiting_for = status.reason;
  }
}

}  // namespace

Replay::Replay(std::vector<Desk> desks, const ReplayRequest& request) : desks_(std::move(desks)) {
  for (const Desk& desk : desks_) {
    for (const auto& queue : desk.queues) {
      const deliver::QueueStatus status = queue->get();
      if (status.replay)
        throw std::runtime_error(
            fmt::format("pipeline {} is being replayed already", status.pipeline));
    }
  }
  for (const Desk& desk : desks_) {
    desk.rate_cap->with([&](deliver::RateCap& cap) { cap.set_replay_rate(request.rate); });
    for (const auto& queue : desk.queues) {
      queue->with([&](deliver::QueueStatus& status) {
        status.replay = {.began = Clock::now(),
                         .accept_dead = request.accept_dead,
                         .since = request.since,
                         .removed_before = status.totals.removed,
                         .written_before = status.totals.written,
                         .dead_before = status.totals.dead,
                         .redelivered_before = status.totals.redelivered};
      });
    }
  }
}

Replay::~Replay() {
  for (const Desk& desk : desks_) {
    // The cap first: once the queues are free, another replay may set its own.
    desk.rate_cap->with([](deliver::RateCap& cap) { cap.set_replay_rate(std::nullopt); });
    for (const auto& queue : desk.queues)
      queue->with([](deliver::QueueStatus& status) { status.replay.reset(); });
  }
}

ReplayReport Replay::poll() {
  ReplayReport report{.total = 0, .over = true};
  for (const Desk& desk : desks_) {
    for (const auto& queue : desk.queues) {
      queue->with([&](deliver::QueueStatus& status) {
        if (!status.replay) return;
        give_up_if_stuck(status, *status.replay, Clock::now());
        add(report, status, *status.replay);
      });
    }
  }
  return report;
}

}  // namespace weeklyd::service
