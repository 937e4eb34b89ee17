#pragma once

#include <boost/core/noncopyable.hpp>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/clock.h"

/// Output for people, on standard output unless it says otherwise.
namespace weeklyd::cli {

enum class Colour { None = 0, Bold = 1, Red = 31, Green = 32, Yellow = 33, Cyan = 36 };

/// `text` in colour, if `stream` is a terminal whose user wants that.
std::string paint(std::string_view text, Colour colour, std::FILE* stream = stdout);

/// A line on standard error, after all that has been printed. `problem` may be any bytes.
void complain(std::string_view problem);

/// "1,234,567".
std::string grouped(std::uint64_t number);

/// In columns; 80 if it is not a terminal.
std::size_t terminal_width();

struct Cell {
  std::string text;  ///< Any bytes; they are made printable.
  Colour colour = Colour::None;
};

/// Lines with the columns aligned, the first for the headings. A heading that starts with '>' is
/// for numbers, which align to the right.
std::vector<std::string> tabulate(const std::vector<std::string>& headings,
                                  const std::vector<std::vector<Cell>>& rows);

/// A progress bar with the rate and the time left; when piped, a plain line every two seconds.
class Progress : boost::noncopyable {
 public:
  explicit Progress(std::FILE* stream = stdout) : stream_(stream) {}
  /// Takes the bar off the screen.
  ~Progress();

  void show(std::uint64_t done, std::optional<std::uint64_t> total, const std::string& note);

 private:
  std::FILE* stream_;
  std::deque<std::pair<TimePoint, std::uint64_t>> recent_;
  TimePoint printed_at_;
};

/// Turns signals into return values. Make it before any thread, since threads inherit the mask;
/// the signals stay blocked for the rest of the process's life.
class Signals {
 public:
  Signals(std::initializer_list<int> signals) {
    sigemptyset(&set_);
    for (const int signal : signals) sigaddset(&set_, signal);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
  }

  /// The next signal, if one comes within `patience`.
  [[nodiscard]] std::optional<int> wait(Duration patience) const {
    const timespec limit{.tv_sec = patience / 1s, .tv_nsec = patience % 1s / 1ns};
    const int signal = sigtimedwait(&set_, nullptr, &limit);
    return signal > 0 ? std::optional(signal) : std::nullopt;
  }

 private:
  sigset_t set_{};
};

}  // namespace weeklyd::cli
