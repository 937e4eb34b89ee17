#pragma once

#include <deque>
#include <optional>
#include <string>

#include "core/clock.h"

namespace weeklyd::cli {

/// A progress bar with the rate and the time left; when piped, a plain line every two seconds.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  /// Takes the bar off the screen.
  ~Progress();

  void show(std::uint64_t done, std::optional<std::uint64_t> total, const std::string& note);

 private:
  std::deque<std::pair<TimePoint, std::uint64_t>> recent_;
  TimePoint printed_at_;
};

}  // namespace weeklyd::cli
