#include "deliver/purger.h"

#include "core/log.h"
#include "core/units.h"
#include "mysql/destination/retention.h"

namespace weeklyd::deliver {

void Purger::step(Route& route, Reporter& reporter) {
  const TimePoint start = Clock::now();
  if (!pipeline_.retention || start < due_) return;
  constexpr std::size_t kMostRows = 1000;
  const std::size_t wanted = pacer_.measuring() ? 1 : std::min(pacer_.batch_rows(), kMostRows);
  std::size_t purged = 0;
  try {
    if (!route.purge_lock)
      route.purge_lock.emplace(route.destination, pipeline_.to.name + " retention");
    if (route.purge_lock->acquire(0s))
      purged =
          mysql::Expired(route.destination, pipeline_.to.name, *pipeline_.retention).purge(wanted);
    logged_.clear();
  } catch (const Error& error) {
    if (error.kind() == ErrorClass::Connection) {
      if (error.origin().timed_out) pacer_.timed_out();
      // Or a scan that times out would be all that is ever tried.
      schedule(Clock::now() - start, false);
      throw;
    }
    reporter.retried(error);
    if (std::exchange(logged_, error.what()) != logged_)
      log::error("{}: old rows are not being purged: {}", pipeline_.name, logged_);
  }
  reporter.purged(purged);
  if (purged > 0 && !std::exchange(announced_, true)) {
    log::info("{}: from now on purging the rows of {} whose {} is over {} old", pipeline_.name,
              pipeline_.to.label(), pipeline_.retention->column,
              format_duration(pipeline_.retention->keep));
  }

  const Duration took = Clock::now() - start;
  pacer_.observe({purged, took});
  schedule(took, purged == wanted);
}

void Purger::schedule(Duration took, bool busy) {
  // A fifth of the time while there is work, and a hundredth to look for some.
  busy_ = busy;
  due_ = Clock::now() + (busy ? 4 * took + pacer_.rest() : std::max<Duration>(100 * took, 1s));
}

}  // namespace weeklyd::deliver
