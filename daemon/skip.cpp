#include "deliver/letters/skip.h"

#include <fmt/core.h>
#include <boost/algorithm/string/case_conv.hpp>

#include "core/log.h"
#include "deliver/row_digest.h"
#include "letters.h"
#include "mysql/hosts.h"
#include "rows.h"
#include "terminal.h"

namespace weeklyd::cli {
namespace {

void show(const deliver::Skipped& skipped, const std::string& id, const operate::Target& target,
          bool json) {
  const Json row = json_of(Rows(skipped.row));
  if (json) {
    fmt::print("{}\n", dump({{"id", id},
                             {"pipeline", target.pipeline.name},
                             {"queue", target.label()},
                             {"in_rewind", skipped.in_rewind},
                             {"error_code", skipped.code},
                             {"error", skipped.reason},
                             {"row", row}}));
    return;
  }
  fmt::print("This row of {} is now dead letter {}:\n    {}\n    error {}: {}\n",
             printable(target.label()), paint(id, Colour::Bold), outline_of(row, true),
             skipped.code, printable(skipped.reason));
  fmt::print("{}Once the cause is mended: weeklyd dead retry {}\n",
             skipped.in_rewind ? "The rewind will go on without it. " : "", id);
}

Exit skip(const Arguments& arguments) {
  log::start(log::Level::Warning);
  const std::span operands(arguments.operands);
  const std::string digest = operands.empty() ? "" : boost::to_lower_copy(operands.back());
  if (digest.size() != deliver::kDigestLength ||
      digest.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw UsageError("name the row by its digest, which 'weeklyd status' and 'weeklyd peek' print");
  }
  const config::Config config =
      load_selected(arguments, pipeline_option(arguments, operands.first(operands.size() - 1)));
  mysql::HandshakeLimits limits;
  std::vector<std::string> problems;
  for (const operate::Target& target : operate::targets_of(config, limits)) {
    try {
      SystemEnv env;
      mysql::Hosts hosts(target.pipeline, &target.queue, limits);
      const auto skipped = deliver::skip_row(env, hosts, target.pipeline, target.queue, digest);
      if (!skipped) continue;
      show(*skipped, letter_name(config, target, skipped->letter), target, arguments.has("json"));
      return Exit::Done;
    } catch (const std::runtime_error& error) {
      problems.push_back(fmt::format("{}: {}", target.label(), error.what()));
    }
  }
  if (problems.empty()) {
    problems.push_back(fmt::format(
        "no queue is at row {}, so nothing was skipped; 'weeklyd status' names the row of a hold",
        digest));
  }
  std::ranges::for_each(problems, complain);
  return Exit::Failed;
}

}  // namespace

Command skip_command() {
  return {.name = "skip",
          .operands = "[PIPELINE] DIGEST",
          .most_operands = 2,
          .summary = "Move the row that a queue is holding at into the dead letters",
          .details =
              "'status' and 'peek' print the digest. The row is first tried once more, and\n"
              "stays where it is if the destination takes it, or could take no other row.",
          .options = {kPipelineOption, {"json", nullptr, "print one line of JSON"}},
          .run = skip};
}

}  // namespace weeklyd::cli
