#include "command.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "core/units.h"

namespace weeklyd::cli {

config::Config load_selected(const Arguments& arguments, const std::optional<std::string>& name,
                             config::Use use) {
  config::Config config = config::load(arguments.config_file, use);
  if (!name) return config;
  std::vector<std::string> names;
  for (const config::Pipeline& pipeline : config.pipelines) names.push_back(pipeline.name);
  std::erase_if(config.pipelines,
                [&](const config::Pipeline& pipeline) { return pipeline.name != *name; });
  if (config.pipelines.empty()) {
    throw UsageError(fmt::format("{} has no pipeline '{}'; did you mean '{}'?",
                                 arguments.config_file.string(), *name, nearest(*name, names)));
  }
  const config::Pipeline& pipeline = config.pipelines.front();
  std::erase_if(config.servers,
                [&](const config::Server& server) { return !pipeline.drains_with(server.name); });
  return config;
}

std::optional<std::uint64_t> number_option(const Arguments& arguments, const std::string& option,
                                           std::uint64_t most) {
  const auto text = arguments.value(option);
  if (!text) return std::nullopt;
  const auto number = parse_number<std::uint64_t>(*text);
  if (number && *number >= 1 && *number <= most) return number;
  throw UsageError(
      fmt::format("--{}: '{}' is not a whole number from 1 to {}", option, *text, most));
}

std::optional<Duration> duration_option(const Arguments& arguments, const std::string& option) {
  const auto text = arguments.value(option);
  if (!text) return std::nullopt;
  if (const auto duration = parse_duration(*text)) return duration;
  throw UsageError(
      fmt::format("--{}: '{}' is not a duration such as 30m, 6h or 7d", option, *text));
}

std::optional<Duration> since_option(const Arguments& arguments) {
  const auto text = arguments.value("since");
  if (!text) return std::nullopt;
  if (const auto duration = parse_duration(*text)) return duration;
  const auto time = parse_time(*text);
  if (!time)
    throw UsageError(fmt::format(
        "--since: '{}' is neither a duration such as 6h nor a time such as '2027-01-02 03:00'",
        *text));
  const auto now = std::chrono::system_clock::now();
  if (*time > std::chrono::ceil<std::chrono::seconds>(now)) {
    throw UsageError(fmt::format("--since: {} is in the future", format_time(*time)));
  }
  return std::max<Duration>(now - *time, 0s);
}

}  // namespace weeklyd::cli
