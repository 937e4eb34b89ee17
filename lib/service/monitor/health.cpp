#include "service/monitor/health.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "core/units.h"

namespace weeklyd::monitor {

std::optional<std::string> ailment(const service::Snapshot& snapshot) {
  const auto stuck = std::ranges::find(snapshot.queues, false, &deliver::QueueStatus::alive);
  if (stuck == snapshot.queues.end()) return std::nullopt;
  return fmt::format("a thread for {} has stopped making its rounds", stuck->queue);
}

std::string status_line(const service::Snapshot& snapshot) {
  std::vector<std::string> states;
  for (const std::string_view state : deliver::kStateNames) {
    const auto count = std::ranges::count(snapshot.queues, state,
                                          [](const auto& queue) { return name_of(queue.state); });
    if (count > 0) states.push_back(fmt::format("{} {}", count, state));
  }
  std::uint64_t rows = 0;
  double lag = 0;
  bool known = true;
  for (const deliver::QueueStatus& queue : snapshot.queues) {
    known = known && queue.backlog.rows && queue.backlog.lag_seconds;
    rows += queue.backlog.rows.value_or(0);
    lag = std::max(lag, queue.backlog.lag_seconds.value_or(0));
  }
  std::string line = join(states, ", ");
  line += known ? fmt::format("; {} waiting, lag {}", count_of(rows, "row"),
                              format_duration(from_seconds(lag)))
                : "; backlog unknown";
  const auto held =
      std::ranges::find(snapshot.queues, deliver::State::Holding, &deliver::QueueStatus::state);
  if (held != snapshot.queues.end()) line += fmt::format("; {}: {}", held->queue, held->reason);
  if (!snapshot.reload_error.empty()) line += "; reload refused: " + snapshot.reload_error;
  return printable(line);
}

}  // namespace weeklyd::monitor
