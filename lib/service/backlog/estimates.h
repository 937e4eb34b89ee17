#pragma once

#include <deque>
#include <string>

#include "core/clock.h"
#include "deliver/status.h"

/// Figures that are worked out from several readings of a queue. No I/O.
namespace weeklyd::service {

/// A lower bound on the age of a queue's oldest row, for rows that do not say when they came.
/// If the queue had `depth` rows at some time, one of those is its oldest until that many have
/// gone.
class FirstSeen {
 public:
  struct Look {
    TimePoint at;
    std::uint64_t depth;
    std::uint64_t removed_before;  ///< By our consumer in all, just before `depth` was read.
    std::uint64_t removed_after;   ///< And just after.
    std::string head;              ///< Identifies the oldest row.
  };

  Duration age(const Look& look);

 private:
  struct Mark {
    TimePoint at;
    std::uint64_t rows_ever;  ///< At least this many had been queued by then.
  };

  std::deque<Mark> marks_;
  std::string head_;
  std::uint64_t removed_ = 0;
};

/// Works out a queue's rate and its time to empty from the last few readings.
class Flow {
 public:
  /// Fills those two figures in. `delivered` counts the rows committed so far.
  void update(deliver::Backlog& backlog, std::uint64_t delivered) {
    constexpr auto kMemory = 5500ms;
    while (!readings_.empty() && backlog.read_at - readings_.front().at > kMemory)
      readings_.pop_front();
    auto depth = backlog.rows;
    if (depth && backlog.journal) *depth += backlog.journal->rows_owed;
    readings_.push_back({backlog.read_at, delivered, depth});
    const Reading& first = readings_.front();
    const double seconds = to_seconds(backlog.read_at - first.at);
    if (seconds <= 0) return;
    backlog.rate = static_cast<double>(delivered - first.delivered) / seconds;
    // By the fall in depth, which allows for the rows that keep coming.
    if (depth > 0 && first.depth > depth) {
      backlog.seconds_to_empty =
          seconds * static_cast<double>(*depth) / static_cast<double>(*first.depth - *depth);
    }
  }

 private:
  struct Reading {
    TimePoint at;
    std::uint64_t delivered;
    std::optional<std::uint64_t> depth;
  };

  std::deque<Reading> readings_;
};

}  // namespace weeklyd::service
