#include "deliver/letters/retry.h"

#include <set>

namespace weeklyd::deliver {

std::size_t AutomaticRetry::step(Tables& tables, std::optional<TimePoint> last_rewind) {
  const TimePoint start = env_.now();
  if (letters_.waiting().size() == 0 || start < due_) return 0;
  try {
    Duration wasted{};
    const std::size_t arrived = retry_due(tables, start, wasted);
    if (arrived > 0 || wasted > Duration()) backoff_.reset();
    give_up_on_old(last_rewind);
    due_ = env_.now() + std::max<Duration>(4 * wasted, 100ms);
    return arrived;
  } catch (const std::exception&) {
    letters_.forget();
    // Or a letter that times out would be all that is ever tried.
    due_ = env_.now() + 4 * (env_.now() - start) + backoff_.next();
    at_once_ = 1;
    throw;
  }
}

std::size_t AutomaticRetry::retry_due(Tables& tables, TimePoint start, Duration& wasted) {
  constexpr std::size_t kMostAtOnce = 500;
  constexpr Duration kMoment = 700ms;
  std::size_t arrived = 0;
  do {
    const LetterIds ids =
        letters_.waiting().take_due(start, std::min(throttle_.batch_rows(), at_once_));
    if (ids.empty()) break;
    const TimePoint before = env_.now();
    const std::size_t count = retry(tables, ids);
    const Duration took = env_.now() - before;
    arrived += count;
    if (count < ids.size()) wasted += took;
    // Each refusal takes round trips of its own, which at a distance keep the queue waiting.
    if (count < ids.size() && took > kMoment) {
      at_once_ =
          std::max<std::size_t>(ids.size() / static_cast<std::size_t>(1 + took / kMoment), 1);
    } else if (ids.size() == at_once_) {
      at_once_ = std::min((count == ids.size() ? 8 : 2) * at_once_, kMostAtOnce);
    }
  } while (!throttle_.holds_back() && wasted <= 200ms && env_.now() <= start + 2s);
  return arrived;
}

std::size_t AutomaticRetry::retry(Tables& tables, const LetterIds& ids) {
  WaitingLetters& waiting = letters_.waiting();
  std::set<std::uint64_t> gone(ids.begin(), ids.end());  // As by 'dead drop'.
  std::size_t arrived = 0;
  // Letters are read in the order of their IDs, but those from a rewind must go first.
  const auto from_queue = std::ranges::partition_point(
      ids, [&](std::uint64_t id) { return !waiting.position_of(id).from_queue; });
  for (const std::span some :
       {std::span(ids.begin(), from_queue), std::span(from_queue, ids.end())}) {
    letters_.visit(tables, some, [&](const LetterBatch& batch, Writer& writer) {
      for (const std::uint64_t id : batch.ids) gone.erase(id);
      arrived += retry(batch, writer);
    });
  }
  for (const std::uint64_t id : gone) waiting.remove(id);
  return arrived;
}

std::size_t AutomaticRetry::retry(const LetterBatch& letters, Writer& writer) {
  std::size_t arrived = 0;
  bool acknowledging = false;
  BufferSource source(
      Source::Kind::DeadLetters, writer, letters.rows, [&](Rows batch, const Attempt& attempt) {
        acknowledging = true;
        throttle_.refund(attempt.refusals.size());
        letters_.retried(writer, batch, std::span(letters.ids).subspan(batch.offset()), attempt);
        arrived += attempt.accepted();
        acknowledging = false;
      });
  const std::uint64_t commits = loop_.commits();
  try {
    loop_.run(source);
  } catch (const Error& error) {
    // Their turn will come again. If the fault is the destination's, the next row will hold for it.
    if (acknowledging || connections_.queue_server_failed() || loop_.commits() != commits) throw;
    connections_.destination().session().recover_from(error);
  }
  return arrived;
}

void AutomaticRetry::give_up_on_old(std::optional<TimePoint> last_rewind) {
  if (letters_.waiting().expired(last_rewind, 1).empty()) return;
  // The rewind may be another daemon's.
  if (const auto age = connections_.queue_server().journal().time_since_trouble())
    last_rewind = std::max(last_rewind, std::optional(env_.now() - *age));
  letters_.give_up(letters_.waiting().expired(last_rewind, WaitingLetters::kMost));
}

}  // namespace weeklyd::deliver
