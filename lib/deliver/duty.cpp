#include "deliver/duty.h"

#include <limits>

namespace weeklyd::deliver {
namespace {

constexpr auto kLookInterval = 200ms;

}  // namespace

std::optional<ReplayProgress> Duty::running_replay() const {
  return assignment_.status.with([](QueueStatus& status) {
    return status.replay && !status.replay->over() ? status.replay : std::nullopt;
  });
}

std::optional<Duty::Leave> Duty::look(QueueLink& link) {
  looked_at_ = Clock::now();
  const auto paused_for = link.pause_mark.age();
  bool in_replay = false;  // Perhaps finished here, but not yet on every queue.
  // A replay overrides a pause that came before it, but not one that came after.
  was_replaying_ = assignment_.status.with([&](QueueStatus& status) {
    if (!status.replay) return false;
    ReplayProgress& replay = *status.replay;
    replay.noticed = true;
    if (!replay.over() && paused_for && *paused_for < looked_at_ - replay.began)
      replay.failure = "it was paused meanwhile";
    in_replay = replay.failure.empty();
    return !replay.over();
  });
  if (paused_for && !was_replaying_) return Leave{State::Paused, paused_reason(*paused_for)};
  // To give the queue back early would let its daemon deliver past the replay's cap.
  if (assignment_.only_replay && !in_replay) return Leave{State::Idle, ""};
  if (!claim_ && link.lock.claimed())
    return Leave{State::Standby, "a weeklyd command is using this queue"};
  return std::nullopt;
}

std::optional<Duty::Leave> Duty::attend(QueueLink& link, const mysql::Connection::OnWait& on_wait) {
  if (link.lock.held() && !recalled(link)) return std::nullopt;
  auto leave = look(link);
  if (!leave && !link.lock.acquire(0s)) {
    auto claim = std::move(claim_);  // So that a failure drops it.
    if (was_replaying_) {
      if (!claim)
        claim =
            std::make_unique<mysql::Claim>(link.lock, assignment_.queue_server.server(),
                                           assignment_.queue_server.options(link.host, on_wait));
      claim->renew();
    }
    // The wait also covers our own last session, which the server may not have ended yet.
    if (!link.lock.acquire(1s)) {
      if (was_replaying_) claim_ = std::move(claim);
      return Leave{State::Standby, "another weeklyd holds this queue"};
    }
  }
  claim_.reset();
  if (!leave)
    leave = look(link);  // A mark may have been set, and its lock come and gone, meanwhile.
  if (leave) link.lock.release();
  return leave;
}

bool Duty::recalled(QueueLink& link) {
  const auto replay = running_replay();
  if (replay.has_value() != was_replaying_ || (replay && !replay->noticed)) return true;
  if (Clock::now() < looked_at_ + kLookInterval) return false;
  if (!look(link) && replay.has_value() == was_replaying_) return false;
  looked_at_ = {};  // So that it is still news to attend().
  return true;
}

void Duty::follow_replay(Route& route) {
  const auto replay = running_replay();
  if (!replay || !replay->noticed) return;
  if (replay->since && route.ledger)
    route.ledger->rewind_by(*replay->since + (Clock::now() - replay->began),
                            route.writer.statements().mapping().order_matters());
  const bool rewinding = route.ledger && route.ledger->rewinding();
  const auto depth = replay->goal ? std::nullopt : route.queue->depth(1s);
  assignment_.status.with([&](QueueStatus& status) {
    if (!status.replay || status.replay->began != replay->began) return;
    ReplayProgress& progress = *status.replay;
    if (progress.since && !route.ledger)
      progress.failure = "--since needs the journal, which is off";
    if (progress.since || !rewinding)
      status.rows_to_rewind = route.ledger ? route.ledger->rows_owed() : 0;
    progress.since.reset();
    if (route.ledger) progress.gap = route.ledger->archive().state().gap;
    if (depth) progress.goal = status.totals.removed + *depth;
    // Q4M's count can go wrong, so only a read may say that the queue is empty.
    progress.finished |= !rewinding && progress.goal > progress.removed_before &&
                         status.totals.removed >= progress.goal;
  });
}

void Duty::found_empty() {
  assignment_.status.with([](QueueStatus& status) {
    if (status.replay && status.replay->goal && !status.replay->since)
      status.replay->finished = true;
  });
}

std::size_t Duty::allowance() const {
  if (!was_replaying_) return std::numeric_limits<std::size_t>::max();
  return assignment_.status.with([](QueueStatus& status) -> std::size_t {
    if (!status.replay || status.replay->over()) return 0;
    // While a very deep queue is still being counted, one row at a time is surely within the goal.
    const std::uint64_t goal = status.replay->goal.value_or(0);
    return goal > status.totals.removed ? goal - status.totals.removed : 1;
  });
}

bool Duty::accepts_dead() const {
  const auto replay = running_replay();
  return replay && replay->accept_dead;
}

}  // namespace weeklyd::deliver
