#pragma once

#include <thread>

#include "support/daemon.h"
#include "support/diaries.h"

namespace weeklyd::test {

/// A queue host and a Weekly DB with the shipped tables, sized for work and fully durable.
class Rig {
 public:
  explicit Rig(Engine engine);

  /// Leaves no table on either server.
  void clear();
  /// Leaves both tables empty, and no trace of an earlier run.
  void reset();
  /// Call it after creating or altering the destination table.
  void tables_are_new() { ready_at_ = Clock::now() + 3s; }
  /// Runs the daemon until `tables` are empty, and returns its rate for `rows` rows.
  double drain(const std::string& yaml, long rows, const Lines& tables = {"diary_queue"},
               const Lines& launcher = {});
  /// Waits until weeklyd will no longer take the new tables for a restore in progress.
  void settle() const;
  /// Posts so many diaries to new tables, drains and checks them, and returns the rate.
  double diary_rate(long rows, const std::string& yaml, const Lines& launcher = {});
  /// Throws unless the queue is empty and the destination has exactly the diaries 1 to `rows`.
  void verify(long rows);
  [[nodiscard]] std::string yaml(const std::string& pipeline_keys = "") const;
  /// Waits for the queue to be empty.
  void await_drained(const std::string& table = "diary_queue");

  /// Rows per second of upserts on one connection, from statements made beforehand.
  double destination_limit(long rows);

  QueueHost host;
  Server weekly;
  std::size_t peak_memory = 0;  ///< Of the daemon in the last drain().
  std::string profile;          ///< Who spent the CPU time of the last drain().

 private:
  TimePoint ready_at_;
};

inline Engine best_engine() { return has_real_q4m() ? Engine::Q4m : Engine::InnoDb; }

/// A launcher for drain() that runs `program` instead of this build; none if it is empty.
inline Lines in_our_place(const std::string& program) {
  return program.empty() ? Lines() : Lines{"sh", "-c", R"(shift && exec "$0" "$@")", program};
}

/// The seconds that each `request` took, made every `interval` on a session of its own during
/// `work`.
std::vector<double> timings_during(const std::function<void()>& work, const Login& login,
                                   const std::function<void(Sql&)>& request,
                                   Duration interval = 2ms);

/// The median, 99th percentile and worst of `seconds`, in milliseconds.
std::string spread(const std::vector<double>& seconds);

/// Runs a command, and throws unless it succeeds.
void must(const ConfigFile& config, const Lines& words);

/// Times requests on a fixed schedule. One that is late because the last one stalled counts from
/// when it was due, or a long stall would be a single sample.
class Schedule {
 public:
  explicit Schedule(Duration interval) : interval_(interval) {}
  double time_next(const std::function<void()>& request);

 private:
  Duration interval_;
  TimePoint due_ = Clock::now();
};

/// The CPU time of a process so far.
double cpu_seconds(pid_t pid);

/// The seconds that `work` takes.
double timed(const std::function<void()>& work);

/// `share` is 0.5 for the median.
double percentile(std::vector<double> values, double share);

}  // namespace weeklyd::test
