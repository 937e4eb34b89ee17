#pragma once

#include <algorithm>
#include <functional>
#include <future>
#include <random>
#include <string>
#include <utility>

#include "core/clock.h"
#include "core/log.h"

namespace weeklyd {

/// All that lib/deliver takes from the machine it runs on. The simulator has one of its own.
class Env {
 public:
  virtual ~Env() = default;

  virtual TimePoint now() = 0;
  virtual UnixTime unix_time() = 0;
  /// Returns false, and early, if a stop is requested.
  virtual bool sleep(Duration length, const std::stop_token& stop) = 0;
  virtual std::uint64_t random() = 0;
  /// Runs `work` beside the caller, or at the latest when the caller waits for it.
  virtual std::future<void> start(std::function<void()> work) = 0;
  virtual void log(log::Level level, std::string_view message) = 0;

  /// 32 random hexadecimal digits.
  std::string token();
};

/// The real machine. Thread-safe.
class SystemEnv final : public Env {
 public:
  TimePoint now() override { return Clock::now(); }
  UnixTime unix_time() override;
  bool sleep(Duration length, const std::stop_token& stop) override {
    return sleep_for(length, stop);
  }
  std::uint64_t random() override;
  std::future<void> start(std::function<void()> work) override { return std::async(work); }
  void log(log::Level level, std::string_view message) override { log::write(level, message); }
};

/// An Env's log, in which each line starts with what it is about.
class Log {
 public:
  Log(Env& env, std::string subject) : env_(env), subject_(std::move(subject)) {}

  void info(std::string_view message) const { write(log::Level::Info, message); }
  void warn(std::string_view message) const { write(log::Level::Warning, message); }
  void error(std::string_view message) const { write(log::Level::Error, message); }

 private:
  void write(log::Level level, std::string_view message) const {
    env_.log(level, fmt::format("{}: {}", subject_, message));
  }

  Env& env_;
  std::string subject_;
};

/// Pauses between retries that double up to a limit. Each is drawn from the upper half of its
/// step, so that daemons which failed together do not retry together.
class Backoff {
 public:
  Backoff(Duration first, Duration longest, std::uint64_t seed = SystemEnv().random())
      : first_(first), longest_(longest), step_(first), random_(seed) {}

  Duration next() {
    std::uniform_int_distribution<Duration::rep> ticks(step_.count() / 2, step_.count());
    step_ = std::min(step_ * 2, longest_);
    return Duration(ticks(random_));
  }

  void reset() { step_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration step_;
  std::minstd_rand random_;
};

}  // namespace weeklyd
