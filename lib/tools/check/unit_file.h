#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weeklyd::check {

/// The settings of a systemd service, with its drop-ins, as they are on the disk.
class UnitFile {
 public:
  /// Empty if there is no such unit, or systemd does not run here. As for systemd itself,
  /// SYSTEMD_UNIT_PATH names the folders to look in.
  static std::optional<UnitFile> find(const std::string& name);

  /// Each value of `key` since the last empty one.
  [[nodiscard]] std::vector<std::string> all(const std::string& key) const;
  /// The same, split at spaces.
  [[nodiscard]] std::vector<std::string> words(const std::string& key) const;
  /// "" if it has none.
  [[nodiscard]] std::string last(const std::string& key) const;
  [[nodiscard]] bool is_on(const std::string& key) const;

 private:
  void read(const std::filesystem::path& file);

  std::map<std::string, std::vector<std::string>> values_;
};

}  // namespace weeklyd::check
