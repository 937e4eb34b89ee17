#include "core/env.h"

#include <cstdlib>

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

}  // namespace weeklyd
