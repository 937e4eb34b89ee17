#include "config/option_file.h"

#include <fmt/core.h>

#include <cctype>
#include <ranges>
#include <stdexcept>

#include "core/text.h"

namespace weeklyd::config {
namespace {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

/// A '#' starts a comment anywhere outside quotes.
std::string_view without_comment(std::string_view line) {
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (quote == 0 && c == '#') return line.substr(0, at);
    if (quote != 0 && c == '\\') {
      ++at;
    } else if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    }
  }
  return line;
}

std::string value_of(std::string_view text) {
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  if (quoted) text = text.substr(1, text.size() - 2);
  constexpr std::string_view kEscapes = "btnrs\\\"'";
  constexpr std::string_view kMeanings = "\b\t\n\r \\\"'";
  std::string value;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool may_escape = text[at] == '\\' && at + 1 < text.size();
    const std::size_t escape = may_escape ? kEscapes.find(text[at + 1]) : std::string_view::npos;
    value += escape == std::string_view::npos ? text[at] : kMeanings[escape];
    if (escape != std::string_view::npos) ++at;
  }
  return value;
}

std::string name_of(std::string_view text) {
  std::string name;
  for (const char c : text)
    name += c == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  constexpr std::string_view kLoose = "loose-";
  return name.starts_with(kLoose) ? name.substr(kLoose.size()) : name;
}

}  // namespace

std::map<std::string, std::string> parse_option_file(std::string_view text) {
  if (text.contains('\0'))
    throw std::invalid_argument("it is not plain text; UTF-16 and .mylogin.cnf cannot be read");
  std::map<std::string, std::string> options;
  bool ours = false;
  int number = 0;
  for (const auto characters : std::views::split(text, '\n')) {
    ++number;
    const std::string_view line = trimmed(without_comment(std::string_view(characters)));
    const std::size_t equals = line.find('=');
    if (line.starts_with('[')) {
      if (!line.contains(']'))
        throw std::invalid_argument(fmt::format("line {} lacks a ']'", number));
      const std::string_view group = trimmed(line.substr(1, line.find(']') - 1));
      ours = same_name(group, "client") || same_name(group, "weeklyd");
    } else if (ours && equals != std::string_view::npos && !line.starts_with(';')) {
      options[name_of(trimmed(line.substr(0, equals)))] =
          value_of(trimmed(line.substr(equals + 1)));
    }
  }
  return options;
}

}  // namespace weeklyd::config
