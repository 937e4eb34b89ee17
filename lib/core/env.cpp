#include "core/env.h"

#include <condition_variable>
#include <cstdlib>
#include <mutex>

namespace weeklyd {

std::string Env::token() {
  const std::uint64_t first = random();
  return fmt::format("{:016x}{:016x}", first, random());
}

UnixTime SystemEnv::unix_time() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

std::uint64_t SystemEnv::random() {
  std::uint64_t bits = 0;
  arc4random_buf(&bits, sizeof bits);
  return bits;
}

bool sleep_for(Duration length, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, length, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace weeklyd
