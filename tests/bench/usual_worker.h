#pragma once

#include <thread>

#include "support/sql.h"

namespace weeklyd::test {

/// The way Q4M is usually consumed, and the rival to beat: each thread waits for a row, reads it,
/// and upserts it in a transaction of its own; its next wait deletes the row. Runs until destroyed.
class UsualWorker {
 public:
  UsualWorker(const Login& queue, const Login& destination, int threads);
  UsualWorker(const UsualWorker&) = delete;
  UsualWorker& operator=(const UsualWorker&) = delete;
  ~UsualWorker();

 private:
  std::vector<std::jthread> threads_;
};

}  // namespace weeklyd::test
