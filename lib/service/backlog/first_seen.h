#pragma once

#include <deque>
#include <string>

#include "core/clock.h"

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

}  // namespace weeklyd::service
