#pragma once

#include <algorithm>
#include <vector>

#include "config/config.h"
#include "mysql/destination/mapping.h"

/// Tests a configuration against its servers, and changes nothing on them.
namespace weeklyd::check {

/// What was found out about one server or table.
struct Section {
  std::string subject{};  ///< "server weekly", "queue queue/diary_queue".
  std::string server{};   ///< Where its fixes are to be run.
  std::string unit{};     ///< Or, for lines of a systemd unit, the name of that.
  std::string summary{};  ///< What is right about it; may be empty.
  std::vector<mysql::Finding> findings{};
  std::vector<std::string> sample{};  ///< Lines about a queue's oldest rows. Already printable().

  [[nodiscard]] bool sound() const {
    return !std::ranges::contains(findings, mysql::Finding::Severity::Error,
                                  &mysql::Finding::severity);
  }
  void error(std::string problem, std::string fix = "") {
    findings.push_back({mysql::Finding::Severity::Error, std::move(problem), std::move(fix)});
  }
  void note(std::string problem, std::string query = "") {
    findings.push_back({mysql::Finding::Severity::Note, std::move(problem), std::move(query)});
  }
  void warn(std::string problem, std::string fix = "") {
    findings.push_back({mysql::Finding::Severity::Warning, std::move(problem), std::move(fix)});
  }
};

/// It shows what the oldest `sample` rows of each queue would become.
std::vector<Section> check(const config::Config& config, std::size_t sample = 0);

/// A section for each systemd service on this machine that would run with `file`, which `config` is
/// from.
std::vector<Section> check_units(const std::filesystem::path& file, const config::Config& config);

}  // namespace weeklyd::check
