#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace weeklyd::cli {

enum class Exit { Done = 0, Failed = 1, Misused = 2 };

/// A mistake on the command line.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What was typed after a command's name.
struct Arguments {
  std::filesystem::path config_file{};
  std::map<std::string, std::string> options{};  ///< By long name; a flag's value is "".
  std::vector<std::string> operands{};

  [[nodiscard]] bool has(const std::string& option) const { return options.contains(option); }
  [[nodiscard]] std::optional<std::string> value(const std::string& option) const {
    return has(option) ? std::optional(options.at(option)) : std::nullopt;
  }
};

struct Option {
  const char* name;
  const char* value_name;  ///< Null for a flag.
  const char* help;
};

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

}  // namespace weeklyd::cli
