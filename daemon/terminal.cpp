#include "terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "core/environment.h"
#include "core/text.h"

namespace weeklyd::cli {
namespace {

/// How many columns `text` takes on a terminal, by fmt's reckoning of wide characters.
std::size_t width_of(const std::string& text) {
  return 2 * text.size() - fmt::formatted_size("{:<{}}", text, text.size());
}

}  // namespace

std::string paint(std::string_view text, Colour colour) {
  if (colour == Colour::None || !wants_colour(STDOUT_FILENO)) return std::string(text);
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

}  // namespace weeklyd::cli
