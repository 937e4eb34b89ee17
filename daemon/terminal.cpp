#include "terminal.h"

#include <fmt/core.h>
#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "core/system.h"
#include "core/text.h"
#include "core/units.h"

namespace weeklyd::cli {
namespace {

/// How many columns `text` takes on a terminal, by fmt's reckoning of wide characters.
std::size_t width_of(const std::string& text) {
  return 2 * text.size() - fmt::formatted_size("{:<{}}", text, text.size());
}

}  // namespace

std::string paint(std::string_view text, Colour colour, std::FILE* stream) {
  if (colour == Colour::None || !wants_colour(fileno(stream))) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text);
}

void complain(std::string_view problem) {
  std::fflush(stdout);
  std::fprintf(stderr, "weeklyd: %s\n", printable(problem).c_str());
}

std::string grouped(std::uint64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::vector<std::string> tabulate(const std::vector<std::string>& headings,
                                  const std::vector<std::vector<Cell>>& rows) {
  std::vector<std::vector<Cell>> table(1);
  for (const std::string& heading : headings)
    table[0].push_back({heading.substr(heading.starts_with('>') ? 1 : 0), Colour::Bold});
  table.insert(table.end(), rows.begin(), rows.end());
  std::vector<std::size_t> widths(headings.size());
  for (std::vector<Cell>& row : table) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i].text = printable(row[i].text);
      widths[i] = std::max(widths[i], width_of(row[i].text));
    }
  }
  std::vector<std::string> lines;
  for (const std::vector<Cell>& row : table) {
    std::string& line = lines.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - width_of(row[i].text), ' ');
      const std::string text = paint(row[i].text, row[i].colour);
      line.append(headings[i].starts_with('>') ? padding + text : text + padding).append("  ");
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  return lines;
}

Progress::~Progress() {
  if (is_terminal(fileno(stream_))) std::fputs("\r\x1b[K", stream_);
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

  if (is_terminal(fileno(stream_))) {
    const std::size_t width = terminal_width() / 5;
    const std::string bar(static_cast<std::size_t>(share * static_cast<double>(width)), '#');
    // With wrapping off, a line that is too long cannot push the bar down the screen.
    fmt::print(stream_, "\r\x1b[K\x1b[?7l[{}] {}\x1b[?7h",
               paint(fmt::format("{:.<{}}", bar, width), Colour::Green, stream_), line);
  } else if ((total || seconds >= 2) && now - printed_at_ >= 2s) {
    printed_at_ = now;
    fmt::print(stream_, "{}\n", line);
  }
  std::fflush(stream_);
}

}  // namespace weeklyd::cli
