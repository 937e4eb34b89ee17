#pragma once

#include <boost/context/fiber.hpp>
#include <list>
#include <queue>

#include "core/env.h"
#include "sim/random.h"
#include "sim/trace.h"

namespace weeklyd::sim {

/// Unwinds a process that has died. It is no std::exception, so nothing in lib/deliver catches it.
struct Killed {};

/// A thread of a simulated program.
struct Process {
  std::string name;
  bool killed = false;
  bool vanished = false;  ///< With its machine, so that no server learns of it.
  bool ended = false;
  TimePoint frozen_until{};
  std::stop_source stop{};
};

/// Runs processes one at a time on a virtual clock. One gives way only by sleeping, so the lengths
/// of the sleeps, which come from the seed, decide every interleaving.
class Scheduler {
 public:
  /// Not the epoch, which lib/deliver takes for "long ago".
  static constexpr TimePoint kStart{1000h};
  static constexpr UnixTime kUnixStart{1'798'761'600s};

  explicit Scheduler(std::uint64_t seed, bool verbose = false) : random(seed), trace(verbose) {}
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler() { kill_all(); }

  [[nodiscard]] TimePoint now() const { return now_; }
  [[nodiscard]] UnixTime unix_time() const;
  /// Null outside any process.
  [[nodiscard]] Process* current() const {
    return current_ != nullptr ? current_->process.get() : nullptr;
  }

  std::shared_ptr<Process> spawn(std::string name, std::function<void(Process&)> body);
  /// In a process it throws Killed once that has died. Outside, it runs the processes meanwhile.
  void sleep(Duration length);
  void kill_all();

  void note(std::string_view what) {
    trace.note(now_ - kStart, current() != nullptr ? current()->name : "", what);
  }
  /// Records that a promise is broken. The first such ends the run.
  void fail(const std::string& why);
  [[nodiscard]] const std::string& failure() const { return failure_; }

  Random random;
  Trace trace;

 private:
  /// The C++ runtime keeps these for each thread, and a process may sleep in a catch block.
  struct Exceptions {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };

  struct Task {
    std::shared_ptr<Process> process;
    boost::context::fiber own{};
    boost::context::fiber outside{};
    Exceptions exceptions{};
  };

  struct Wake {
    TimePoint at;
    std::uint64_t order;
    std::list<Task>::iterator task;

    bool operator<(const Wake& other) const {
      return std::tie(at, order) > std::tie(other.at, other.order);
    }
  };

  void run_next();

  TimePoint now_ = kStart;
  TimePoint horizon_ = kStart;  ///< When the sleep outside any process ends.
  std::list<Task> tasks_;
  std::priority_queue<Wake> wakes_;
  std::uint64_t wakes_made_ = 0;
  Task* current_ = nullptr;
  TimePoint wake_at_;  ///< Of the task that has just given way.
  std::string failure_;
};

/// lib/deliver's view of a Scheduler.
class SimEnv final : public Env {
 public:
  explicit SimEnv(Scheduler& scheduler) : scheduler_(scheduler) {}

  TimePoint now() override { return scheduler_.now(); }
  UnixTime unix_time() override { return scheduler_.unix_time(); }
  bool sleep(Duration length, const std::stop_token& stop) override;
  std::uint64_t random() override { return scheduler_.random.next(); }
  std::future<void> start(std::function<void()> work) override {
    return std::async(std::launch::deferred, work);
  }
  void log(log::Level level, std::string_view message) override;

  std::function<void(std::string_view)> on_log = [](std::string_view) {};

 private:
  Scheduler& scheduler_;
};

}  // namespace weeklyd::sim
