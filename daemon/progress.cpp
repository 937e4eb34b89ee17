#include "progress.h"

#include <fmt/core.h>

#include "core/environment.h"
#include "core/text.h"
#include "core/units.h"
#include "terminal.h"

namespace weeklyd::cli {

Progress::~Progress() {
  if (is_terminal(STDOUT_FILENO)) std::fputs("\r\x1b[K", stdout);
}

void Progress::show(std::uint64_t done, std::optional<std::uint64_t> total,
                    const std::string& note) {
  const TimePoint now = Clock::now();
  recent_.emplace_back(now, done);
  while (now - recent_.front().first > 5s) recent_.pop_front();
  const double seconds = to_seconds(now - recent_.front().first);
  const double rate =
      seconds > 0 ? static_cast<double>(done - recent_.front().second) / seconds : 0;
  const auto goal = static_cast<double>(std::max(total.value_or(0), done));
  const double share = total && goal > 0 ? static_cast<double>(done) / goal : 0;

  std::string line = total ? fmt::format("{:3}%  {} of {}", static_cast<int>(share * 100),
                                         grouped(done), count_of(*total, "row"))
                           : count_of(done, "row");
  if (rate > 0) line += fmt::format("  {}/s", grouped(static_cast<std::uint64_t>(rate)));
  if (rate > 0 && total) {
    line += fmt::format("  {} left", format_duration(std::chrono::ceil<std::chrono::seconds>(
                                         from_seconds(goal * (1 - share) / rate))));
  }
  if (!note.empty()) line += fmt::format("  ({})", printable(note));

  if (is_terminal(STDOUT_FILENO)) {
    const std::size_t width = terminal_width() / 5;
    const std::string bar(static_cast<std::size_t>(share * static_cast<double>(width)), '#');
    // With wrapping off, a line that is too long cannot push the bar down the screen.
    fmt::print("\r\x1b[K\x1b[?7l[{}] {}\x1b[?7h",
               paint(fmt::format("{:.<{}}", bar, width), Colour::Green), line);
  } else if ((total || seconds >= 2) && now - printed_at_ >= 2s) {
    printed_at_ = now;
    fmt::print("{}\n", line);
  }
  std::fflush(stdout);
}

}  // namespace weeklyd::cli
