#pragma once

#include <thread>

#include "support/sql.h"

namespace weeklyd::test {

/// The way Q4M is usually consumed, and the rival to beat: each thread waits for a row, reads it,
/// and upserts it in a transaction of its own; its next wait deletes the row. Runs until destroyed.
class UsualWorker {
 public:
  struct Job {
    std::string table;
    void (*move_row)(Sql& queue, Sql& destination);  ///< The row that the session owns.
  };

  static Job diaries();

  UsualWorker(const Login& queue, const Login& destination, int threads,
              const Job& job = diaries());
  UsualWorker(const UsualWorker&) = delete;
  UsualWorker& operator=(const UsualWorker&) = delete;
  ~UsualWorker();

 private:
  std::vector<std::jthread> threads_;
};

}  // namespace weeklyd::test
