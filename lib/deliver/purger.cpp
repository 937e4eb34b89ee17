#include "deliver/purger.h"

namespace weeklyd::deliver {

void Purger::step(Destination& destination) {
  const TimePoint start = env_.now();
  if (start < due_) return;
  constexpr std::size_t kMostRows = 1000;
  const std::size_t wanted = pacer_.measuring() ? 1 : std::min(pacer_.batch_rows(), kMostRows);
  std::size_t purged = 0;
  try {
    purged = destination.purge(table_, wanted);
    logged_.clear();
    backoff_.reset();
  } catch (const Error& error) {
    if (error.kind() == ErrorClass::Connection) {
      if (error.origin().timed_out) pacer_.timed_out();
      // Or a scan that times out would be all that is ever tried.
      schedule(env_.now() - start, false);
      due_ += backoff_.next();
      throw;
    }
    reporter_.retried(error);
    if (std::exchange(logged_, error.what()) != logged_)
      log_.error(fmt::format("old rows are not being purged: {}", logged_));
  }
  reporter_.purged(purged);
  if (purged > 0 && !std::exchange(announced_, true)) {
    log_.info(fmt::format("from now on purging the rows of {} whose {} is over {} old", label_,
                          table_.retention->column, format_duration(table_.retention->keep)));
  }

  const Duration took = env_.now() - start;
  pacer_.observe({purged, took});
  schedule(took, purged == wanted);
}

void Purger::schedule(Duration took, bool busy) {
  // A fifth of the time while there is work, and a hundredth to look for some.
  busy_ = busy;
  due_ = env_.now() + (busy ? 4 * took + pacer_.rest() : std::max<Duration>(100 * took, 1s));
}

}  // namespace weeklyd::deliver
