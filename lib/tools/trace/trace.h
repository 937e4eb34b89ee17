#pragma once

#include <atomic>

#include "tools/operate.h"
#include "tools/trace/story.h"
#include "tools/trace/terms.h"

/// Finds the rows that meet some terms, wherever they are. It takes no lock, and changes nothing.
namespace weeklyd::trace {

struct Request {
  std::vector<Term> terms{};
  std::optional<Duration>
      since{};  ///< For deliveries and dead letters. All that waits is searched.
};

/// In rows, for all queues together.
struct Tally {
  std::atomic<std::uint64_t> done = 0;
  std::atomic<std::uint64_t> total = 0;  ///< It grows as the search comes to know more.
};

/// Of each kind and for each queue, only so many sightings are kept: the latest.
constexpr std::size_t kMostSightings = 1000;

/// Searches the queue, then its dead letters, then its journal. Rows move the same way, so none
/// that moves meanwhile is missed. What it could not do is in the result's `problems`.
QueueStory search(const operate::Target& target, const Request& request, Tally& tally);

struct DestinationStory {
  std::vector<Presence> rows{};
  std::vector<std::string> notes{};  ///< About what was not looked for.
};

/// What a pipeline's tables have under the keys of those `sightings`, which are oldest first, and
/// under the `filters`. Throws Error.
DestinationStory look_up(const config::Pipeline& pipeline, mysql::HandshakeLimits& limits,
                         std::span<const Sighting* const> sightings,
                         std::span<const Filter> filters);

}  // namespace weeklyd::trace
