#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "sim/random.h"

namespace weeklyd::sim {

/// What has happened in a run: a digest of all of it, and the last steps in words.
class Trace {
 public:
  /// A `verbose` one prints each step and each call as it comes.
  explicit Trace(bool verbose) : verbose_(verbose), last_(kKept) {}

  void note(Duration at, std::string_view who, std::string_view what) {
    if (closed_) return;
    digest_ = scramble(digest_ + at.count() + what.size());
    Step& step = last_[steps_++ % kKept];
    step.at = at;
    step.text.assign(who).append(who.empty() ? "" : " ").append(what);
    if (verbose_) fmt::print("{}", step.line());
  }

  /// Too frequent to keep.
  void call(Duration at, std::string_view who, std::string_view name) {
    if (closed_) return;
    digest_ = scramble(digest_ + at.count() + name.size());
    if (verbose_) fmt::print("{:12.6f}     {} {}\n", to_seconds(at), who, name);
  }

  /// What is stored, for a reader who follows every call.
  template <typename Describe>
  void detail(Describe describe) const {
    if (verbose_ && !closed_) fmt::print("{:12}   = {}\n", "", describe());
  }

  void close() { closed_ = true; }
  [[nodiscard]] std::uint64_t digest() const { return digest_; }

  [[nodiscard]] std::string last_steps() const {
    std::string text;
    for (std::size_t i = steps_ - std::min(steps_, kKept); i < steps_; ++i)
      text += last_[i % kKept].line();
    return text;
  }

 private:
  static constexpr std::size_t kKept = 60;

  struct Step {
    Duration at{};
    std::string text;

    [[nodiscard]] std::string line() const {
      return fmt::format("{:12.6f} {}\n", to_seconds(at), text);
    }
  };

  bool verbose_;
  bool closed_ = false;
  std::uint64_t digest_ = 0;
  std::vector<Step> last_;
  std::size_t steps_ = 0;
};

}  // namespace weeklyd::sim
