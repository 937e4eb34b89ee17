#include "core/clock.h"

#include <condition_variable>
#include <mutex>

namespace weeklyd {

bool sleep_for(Duration length, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, length, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace weeklyd
