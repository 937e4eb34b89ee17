#pragma once

#include "command.h"
#include "mysql/store/dead_letter_store.h"
#include "tools/operate.h"

namespace weeklyd::cli {

/// IDs count per queue server, so where `config` has several, an ID is shown as SERVER:NUMBER.
std::string letter_name(const config::Config& config, const operate::Target& target,
                        std::uint64_t id);

/// The dead letters that a `dead` command line means.
class Letters {
 public:
  /// For Command::options.
  static std::vector<Option> options();

  /// With `explicit_choice`, it must have IDs or --all. Throws if an ID is unknown or ambiguous.
  Letters(const Arguments& arguments, bool explicit_choice);

  using Visit = std::function<void(const operate::Target&, const deliver::LetterFilter&)>;
  /// Calls `visit` for each queue. A failure is reported and the others go on; returns whether
  /// there was none.
  [[nodiscard]] bool for_each_queue(const Visit& visit) const;

  [[nodiscard]] std::string name_of(const operate::Target& target, std::uint64_t id) const {
    return letter_name(config_, target, id);
  }

 private:
  void resolve(const std::vector<std::string>& typed);

  config::Config config_;
  mutable mysql::HandshakeLimits limits_;
  deliver::LetterFilter filter_;
  std::optional<std::map<std::string, std::vector<std::uint64_t>>> ids_;  ///< By queue label.
};

/// `dead list --summary`.
Exit summarise(const Letters& letters, bool json);

}  // namespace weeklyd::cli
