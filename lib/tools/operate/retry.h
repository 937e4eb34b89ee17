#pragma once

#include <functional>

#include "mysql/store/letter_box.h"
#include "tools/operate/target.h"

namespace weeklyd::operate {

struct RetryOptions {
  mysql::LetterFilter filter{};
  /// Write also where nothing shows that the destination's row is the older one.
  bool overwrite = false;
};

struct RetryObserver {
  std::function<void(std::size_t count)> delivered;
  /// The reason may quote the row.
  std::function<void(std::uint64_t id, const std::string& reason)> kept;
};

/// Writes dead letters to the destination, oldest first, and removes each after its commit. The
/// queue's consumer stands by meanwhile. After a throw, the letters that are left can be retried.
void retry(const Target& target, const RetryOptions& options, const RetryObserver& observer);

}  // namespace weeklyd::operate
