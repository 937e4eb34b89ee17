#pragma once

#include <atomic>
#include <thread>

#include "core/clock.h"
#include "support/diaries.h"

namespace weeklyd::test {

/// A thread for each queue that posts, edits and deletes diaries, and remembers what was
/// acknowledged. All changes to one diary go to one queue, so they need no version to be ordered.
class Producers {
 public:
  struct Options {
    unsigned seed = 1;
    Duration pause{};    ///< Between inserts.
    int bad_row_in = 0;  ///< One post in so many is a row with kBadVersion.
  };
  static constexpr int kBadVersion = 1'000'000;

  /// Each queue is `diary_queue` at one of `logins`. It starts at once.
  Producers(const std::vector<Login>& logins, Options options);

  /// Ends the threads. Returns what the Weekly DB must come to hold, by ID.
  Lines stop();

  [[nodiscard]] long acknowledged() const { return acknowledged_; }
  /// After stop(): the IDs of the rows that have kBadVersion, and must be refused.
  [[nodiscard]] std::vector<long> bad_ids() const;

 private:
  struct Share {
    std::vector<Diary> diaries;
    std::vector<long> bad_ids;
  };

  void produce(const Login& login, std::size_t index, const std::stop_token& stop);

  Options options_;
  std::vector<Share> shares_;
  std::atomic<long> acknowledged_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace weeklyd::test
