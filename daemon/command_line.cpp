#include "command.h"

#include <fmt/core.h>
#include <boost/program_options.hpp>

#include <algorithm>
#include <iostream>

#include "config/load.h"
#include "core/text.h"
#include "core/units.h"

namespace weeklyd::cli {
namespace {

namespace po = boost::program_options;

constexpr int kStyle = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;

po::options_description describe(const std::vector<Option>& own) {
  po::options_description options("Options", 80, 50);
  for (const Option& option : own) {
    if (option.value_name == nullptr) {
      options.add_options()(option.name, option.help);
    } else {
      options.add_options()(option.name, po::value<std::string>()->value_name(option.value_name),
                            option.help);
    }
  }
  options.add_options()(
      "config,c", po::value<std::string>()->value_name("FILE"),
      fmt::format("the configuration (default {})", config::kDefaultFile).c_str())(
      "help,h", "show this help")("version", "show the version");
  return options;
}

Arguments parse(const std::vector<std::string>& words, const std::vector<Option>& own,
                bool lenient) {
  const po::options_description options = describe(own);
  Arguments arguments;
  try {
    for (const po::option& option : po::command_line_parser(words)
                                        .options(options)
                                        .style(kStyle)
                                        .allow_unregistered()
                                        .run()
                                        .options) {
      const std::string value = option.value.empty() ? "" : option.value.front();
      if (option.position_key >= 0) {
        arguments.operands.push_back(value);
      } else if (option.unregistered) {
        if (lenient) continue;
        std::vector<std::string> names;
        for (const auto& known : options.options()) names.push_back("--" + known->long_name());
        const std::string& typed = option.original_tokens.front();
        throw UsageError(fmt::format("unknown option '{}'{}", typed,
                                     did_you_mean(typed.substr(0, typed.find('=')), names)));
      } else {
        const bool repeats = std::ranges::any_of(own, [&](const Option& known) {
          return known.repeats && known.name == option.string_key;
        });
        if (!repeats && arguments.has(option.string_key))
          throw UsageError(fmt::format("option '--{}' is given twice", option.string_key));
        arguments.options.emplace(option.string_key, value);
      }
    }
  } catch (const po::error& error) {
    throw UsageError(error.what());
  }
  arguments.config_file = arguments.value("config").value_or(config::kDefaultFile);
  return arguments;
}

void print_overview(std::span<const Command> commands) {
  fmt::print(
      "Usage: weeklyd COMMAND [OPTIONS]\n\n"
      "Drains Q4M and InnoDB queue tables into a database, and loses no row.\n\nCommands:\n");
  for (const Command& command : commands) {
    fmt::print("  {:<12}{}\n", command.name, command.summary);
  }
  std::cout << '\n'
            << describe({})
            << "\nExit status: 0 done, 1 failed, 2 bad usage or configuration.\n"
               "'weeklyd COMMAND --help' says more.\n";
}

void print_help(const Command& command) {
  fmt::print("Usage: weeklyd {} {}[OPTIONS]\n\n{}.\n{}\n\n", command.name,
             command.operands.empty() ? "" : command.operands + ' ', command.summary,
             command.details);
  std::cout << describe(command.options);
}

}  // namespace

Exit dispatch(const std::vector<std::string>& words, std::span<const Command> commands) {
  const Arguments outline = parse(words, {}, true);
  if (outline.has("version")) {
    fmt::print("weeklyd {}\n", WEEKLYD_VERSION);
    return Exit::Done;
  }
  std::string typed = join(outline.operands, " ") + ' ';
  constexpr std::string_view kHelp = "help ";
  const bool help = outline.has("help") || typed.starts_with(kHelp);
  if (typed.starts_with(kHelp)) typed.erase(0, kHelp.size());
  const auto command = std::ranges::find_if(
      commands, [&](const Command& candidate) { return typed.starts_with(candidate.name + ' '); });

  if (command == commands.end()) {
    if (help) {
      print_overview(commands);
      return Exit::Done;
    }
    std::vector<std::string> names;
    for (const Command& candidate : commands) names.push_back(candidate.name);
    if (outline.operands.empty()) {
      parse(words, {}, false);
      throw UsageError(fmt::format("name a command: {}", join(names, ", ")));
    }
    if (typed == "dead ") throw UsageError("say 'dead list', 'dead retry' or 'dead drop'");
    const std::string name = typed.substr(0, typed.size() - 1);
    throw UsageError(fmt::format("unknown command '{}'{}", name, did_you_mean(name, names)));
  }
  if (help) {
    print_help(*command);
    return Exit::Done;
  }

  Arguments arguments = parse(words, command->options, false);
  std::vector<std::string>& operands = arguments.operands;
  const std::ptrdiff_t words_in_name = std::ranges::count(command->name, ' ') + 1;
  operands.erase(operands.begin(),
                 operands.begin() + std::min(words_in_name, std::ssize(operands)));
  if (operands.size() > command->most_operands) {
    throw UsageError(
        fmt::format("'{}' does not take '{}'", command->name, operands[command->most_operands]));
  }
  return command->run(arguments);
}

config::Config load_selected(const Arguments& arguments, const std::optional<std::string>& name,
                             config::Use use) {
  config::Config config = config::load(arguments.config_file, use);
  if (!name) return config;
  std::vector<std::string> names;
  for (const config::Pipeline& pipeline : config.pipelines) names.push_back(pipeline.name);
  std::erase_if(config.pipelines,
                [&](const config::Pipeline& pipeline) { return pipeline.name != *name; });
  if (config.pipelines.empty()) {
    throw UsageError(fmt::format("{} has no pipeline '{}'{}", arguments.config_file.string(), *name,
                                 did_you_mean(*name, names)));
  }
  const config::Pipeline& pipeline = config.pipelines.front();
  std::erase_if(config.servers,
                [&](const config::Server& server) { return !pipeline.drains_with(server.name); });
  return config;
}

std::optional<std::string> pipeline_option(const Arguments& arguments,
                                           std::span<const std::string> operands) {
  std::vector<std::string> names = arguments.values("pipeline");
  names.append_range(operands);
  if (names.size() > 1)
    throw UsageError(fmt::format("'{}' are too many for one pipeline's name", join(names, "', '")));
  return names.empty() ? std::nullopt : std::optional(names[0]);
}

std::pair<std::string, std::string> split_assignment(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0)
    throw UsageError(fmt::format("'{}' is not COLUMN=VALUE", text));
  return {text.substr(0, equals), text.substr(equals + 1)};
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
