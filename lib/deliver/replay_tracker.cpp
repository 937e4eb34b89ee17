#include "deliver/replay_tracker.h"

namespace weeklyd::deliver {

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
  if (seen->since && journal != nullptr)
    journal->rewind_by(*seen->since + (env_.now() - seen->began),
                       tables.writer().plan().order_matters);
  const bool rewinding = journal != nullptr && journal->rewinding();
  const auto depth = seen->goal ? std::nullopt : tables.queue().depth(1s);
  const std::uint64_t removed = handle_.status.with([&](QueueStatus& status) {
    if (seen->since || !rewinding) status.rows_to_rewind = rewinding ? journal->rows_owed() : 0;
    return status.totals.removed;
  });

  handle_.replay.with([&](std::optional<ReplayOrder>& order) {
    if (!order || order->began != seen->began) return;
    if (order->since && journal == nullptr)
      order->failure = "--since needs the journal, which is off";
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
