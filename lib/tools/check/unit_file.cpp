#include "tools/check/unit_file.h"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <fstream>
#include <iomanip>
#include <ranges>
#include <sstream>

#include "core/system.h"
#include "core/text.h"

namespace weeklyd::check {
namespace {

namespace fs = std::filesystem;

/// The first has the last word.
std::vector<std::string> unit_folders() {
  const std::string chosen = environment("SYSTEMD_UNIT_PATH");
  if (!chosen.empty())
    return chosen | std::views::split(':') | std::ranges::to<std::vector<std::string>>();
  if (access("/run/systemd/system", F_OK) != 0) return {};
  return {"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system",
          "/usr/lib/systemd/system", "/lib/systemd/system"};
}

}  // namespace

std::optional<UnitFile> UnitFile::find(const std::string& name) {
  std::optional<UnitFile> unit;
  std::map<fs::path, fs::path> drop_ins;  // They apply in the order of their names.
  for (const std::string& text : unit_folders()) {
    const fs::path folder = text;
    std::error_code missing;
    if (!unit && exists(folder / name, missing)) unit.emplace().read(folder / name);
    for (const fs::path& file : fs::directory_iterator(folder / (name + ".d"), missing)) {
      if (file.extension() == ".conf") drop_ins.try_emplace(file.filename(), file);
    }
  }
  for (const fs::path& file : std::views::values(drop_ins)) {
    if (unit) unit->read(file);
  }
  return unit;
}

void UnitFile::read(const fs::path& file) {
  std::ifstream lines(file);
  bool in_service = false;
  for (std::string line; std::getline(lines, line);) {
    boost::trim(line);
    for (std::string more; line.ends_with('\\') && std::getline(lines, more);
         line += boost::trim_copy(more))
      line.back() = ' ';
    if (line.starts_with('[')) in_service = line == "[Service]";
    const std::size_t equals = line.find('=');
    if (!in_service || equals == std::string::npos) continue;
    // A comment gets a key that nobody asks for.
    std::vector<std::string>& values = values_[boost::trim_copy(line.substr(0, equals))];
    const std::string value = boost::trim_copy(line.substr(equals + 1));
    value.empty() ? values.clear() : values.push_back(value);
  }
}

std::vector<std::string> UnitFile::all(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::vector<std::string> UnitFile::words(const std::string& key) const {
  std::istringstream text(join(all(key), " "));
  std::vector<std::string> words;
  for (std::string word; text >> std::ws >> std::quoted(word, text.peek() == '\'' ? '\'' : '"');)
    words.push_back(word);
  return words;
}

std::string UnitFile::last(const std::string& key) const {
  const std::vector<std::string> values = all(key);
  return values.empty() ? "" : values.back();
}

bool UnitFile::is_on(const std::string& key) const {
  return std::ranges::any_of(std::array{"yes", "true", "on", "1"},
                             [value = last(key)](const char* on) { return same_name(value, on); });
}

}  // namespace weeklyd::check
