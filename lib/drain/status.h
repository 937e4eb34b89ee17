#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "db/error.h"

/// What the daemon publishes about itself, as plain values.
namespace weeklyd::drain {

enum class State { Idle, Draining, Throttled, Holding, Rewinding, Paused, Standby };

constexpr std::array<std::string_view, 7> kStateNames = {
    "idle", "draining", "throttled", "holding", "rewinding", "paused", "standby"};

inline std::string_view name_of(State state) {
  return kStateNames.at(static_cast<std::size_t>(state));
}

/// Seconds from enqueue to commit.
struct Latencies {
  static constexpr std::array kBounds = {0.001, 0.0025, 0.005, 0.01,   0.025,  0.05,
                                         0.1,   0.25,   0.5,   1.0,    2.5,    5.0,
                                         15.0,  60.0,   300.0, 1800.0, 21600.0};

  std::array<std::uint64_t, kBounds.size() + 1> counts{};  ///< Per bucket; the last has no bound.
  double sum = 0;

  void observe(double seconds);
  void add(const Latencies& other);
};

/// Counted since the daemon started.
struct Totals {
  std::uint64_t written = 0;
  std::uint64_t dead = 0;
  std::uint64_t redelivered = 0;
  std::uint64_t removed = 0;
  std::array<std::uint64_t, db::kErrorClassNames.size()> errors{};
  Latencies latencies{};
};

/// Read from the queue's server. A figure that could not be read is empty.
struct Backlog {
  std::optional<std::uint64_t> rows{};
  std::optional<std::uint64_t> bytes{};
  std::optional<double> lag_seconds{};
  std::optional<std::uint64_t> dead_letters{};
  TimePoint read_at{};
};

struct QueueStatus {
  std::string pipeline{};
  std::string queue{};  ///< "server/table".
  State state = State::Holding;
  std::string reason = "starting";
  Totals totals{};
  Backlog backlog{};
  bool alive = true;  ///< Its threads are making their rounds, whatever the servers are doing.
};

struct ServerStatus {
  std::string name;
  std::optional<bool> up;
};

struct Snapshot {
  std::vector<QueueStatus> queues;
  std::vector<ServerStatus> servers;
};

}  // namespace weeklyd::drain
