#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "config/load.h"

namespace weeklyd::cli {

enum class Exit { Done = 0, Failed = 1, Misused = 2 };

/// How long consumers get to finish their batches when the process is to end.
constexpr std::chrono::milliseconds kTimeToStop(2500);

/// Ends the process, with Exit::Failed in place of Exit::Done if its output could not be written.
/// It runs no destructor: one could wait for a thread that is stuck on a server, and to leave that
/// behind is as safe as kill -9.
[[noreturn]] void exit_at_once(Exit status);

/// A mistake on the command line.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What was typed after a command's name.
struct Arguments {
  std::filesystem::path config_file{};
  std::multimap<std::string, std::string> options{};  ///< By long name; a flag's value is "".
  std::vector<std::string> operands{};

  [[nodiscard]] std::optional<std::string> first_operand() const {
    return operands.empty() ? std::nullopt : std::optional(operands.front());
  }
  [[nodiscard]] bool has(const std::string& option) const { return options.contains(option); }
  [[nodiscard]] std::optional<std::string> value(const std::string& option) const {
    return has(option) ? std::optional(options.find(option)->second) : std::nullopt;
  }
  [[nodiscard]] std::vector<std::string> values(const std::string& option) const {
    const auto [first, end] = options.equal_range(option);
    return {std::from_range, std::ranges::subrange(first, end) | std::views::values};
  }
};

struct Option {
  const char* name;
  const char* value_name;  ///< Null for a flag.
  const char* help;
  bool repeats = false;
};

constexpr std::size_t kAnyNumber = SIZE_MAX;

struct Command {
  std::string name{};
  std::string operands{};  ///< As the usage line shows them.
  std::size_t most_operands = 0;
  std::string summary{};
  std::string details{};
  std::vector<Option> options{};
  Exit (*run)(const Arguments&) = nullptr;
};

Command run_command();
Command check_command();
Command status_command();
Command trace_command();
Command peek_command();
Command skip_command();
Command pause_command();
Command resume_command();
Command replay_command();
Command reconcile_command();
Command idgen_command();
Command clear_gap_command();
Command dead_list_command();
Command dead_retry_command();
Command dead_drop_command();

/// Runs the one of `commands` that `words` name, or answers --help or --version.
/// Throws UsageError.
Exit dispatch(const std::vector<std::string>& words, std::span<const Command> commands);

// From what was typed to what it means. Mistakes are UsageError.

/// The configuration, with only the pipeline `name` and its servers if a name is given.
config::Config load_selected(const Arguments& arguments, const std::optional<std::string>& name,
                             config::Use use = config::Use::Drain);

/// --pipeline, for a command that also takes it as an operand.
constexpr Option kPipelineOption{"pipeline", "NAME", "the same as PIPELINE"};
std::optional<std::string> pipeline_option(const Arguments& arguments,
                                           std::span<const std::string> operands);

/// COLUMN=VALUE.
std::pair<std::string, std::string> split_assignment(const std::string& text);

std::optional<std::uint64_t> number_option(const Arguments& arguments, const std::string& option,
                                           std::uint64_t most);
std::optional<Duration> duration_option(const Arguments& arguments, const std::string& option);

/// --since, as a duration or a time, as how long ago that is.
std::optional<Duration> since_option(const Arguments& arguments);

}  // namespace weeklyd::cli
