#pragma once

#include "tools/trace/trace.h"

namespace weeklyd::cli {

/// What a trace has found in all queues and destinations.
struct TraceReport {
  struct Queue {
    operate::Target target;
    trace::QueueStory story;
  };
  struct Event {
    const Queue* queue;
    const trace::Sighting* sighting;
  };
  struct Destination {
    const config::Pipeline* pipeline;
    trace::DestinationStory story;
  };

  const config::Config& config;
  std::optional<UnixTime> since{};
  std::vector<Queue> queues{};
  std::vector<Event> events{};  ///< Oldest first, and those that wait last.
  std::vector<Destination> destinations{};
  std::vector<std::string> problems{};

  [[nodiscard]] bool found() const {
    return !events.empty() ||
           std::ranges::any_of(destinations, [](auto& one) { return !one.story.rows.empty(); });
  }
};

void print_text(const TraceReport& report);
void print_json(const TraceReport& report);

}  // namespace weeklyd::cli
