#include <fmt/core.h>

#include "core/log.h"
#include "deliver/letters/retry.h"
#include "letters.h"
#include "mysql/hosts.h"
#include "rows.h"
#include "tools/correction.h"

namespace weeklyd::cli {
namespace {

std::vector<operate::Correction> corrections_in(const Arguments& arguments) {
  std::vector<operate::Correction> corrections;
  for (const std::string& text : arguments.values("set")) {
    const auto [column, value] = split_assignment(text);
    corrections.push_back({column, value});
  }
  for (const std::string& column : arguments.values("null")) corrections.push_back({column, {}});
  for (const operate::Correction& one : corrections) {
    const auto same = [&](const auto& other) { return same_name(one.column, other.column); };
    if (std::ranges::count_if(corrections, same) > 1)
      throw UsageError(fmt::format("column {} is given two values", one.column));
  }
  return corrections;
}

Exit retry(const Arguments& arguments) {
  log::start(log::Level::Warning);
  const std::vector<operate::Correction> corrections = corrections_in(arguments);
  const Letters letters(arguments, true);
  const bool json = arguments.has("json");
  std::uint64_t delivered = 0;
  std::uint64_t kept = 0;
  if (json) fmt::print("{{\"kept\":[");
  const bool complete = letters.for_each_queue([&](const operate::Target& target,
                                                   const deliver::LetterFilter& filter) {
    const auto on_kept = [&](std::uint64_t id, const std::string& reason) {
      const std::string name = letters.name_of(target, id);
      json ? fmt::print("{}{}", kept == 0 ? "" : ",", dump({{"id", name}, {"reason", reason}}))
           : fmt::print("{} stays: {}\n", name, printable(reason));
      ++kept;
    };
    deliver::RetryRequest request{.filter = filter,
                                  .overwrite = arguments.has("overwrite"),
                                  .take_keys = arguments.has("take-key"),
                                  .on_delivered = [&](std::size_t count) { delivered += count; },
                                  .on_kept = on_kept};
    if (!corrections.empty()) request.correct = operate::Corrector(target, corrections);
    SystemEnv env;
    mysql::Hosts hosts(target.pipeline, &target.queue, target.limits);
    deliver::retry_letters(env, hosts, target.pipeline, target.queue, request);
  });
  json ? fmt::print("],\"delivered\":{}}}\n", delivered)
       : fmt::print("{} delivered or superseded, {} kept.{}\n", count_of(delivered, "dead letter"),
                    kept, complete ? "" : " Any others were not tried, and stay too.");
  return complete && kept == 0 ? Exit::Done : Exit::Failed;
}

Exit drop(const Arguments& arguments) {
  std::uint64_t dropped = 0;
  const bool complete =
      Letters(arguments, true)
          .for_each_queue([&](const operate::Target& target, const deliver::LetterFilter& filter) {
            const auto connection = target.connect();
            mysql::LetterBox box(*connection, target.queue.table.name, filter);
            for (auto ids = box.next_ids(); !ids.empty(); ids = box.next_ids())
              dropped += mysql::remove_letters(*connection, ids);
          });
  fmt::print("{}\n", arguments.has("json") ? dump({{"dropped", dropped}})
                                           : count_of(dropped, "dead letter") + " dropped.");
  return complete ? Exit::Done : Exit::Failed;
}

Command on_letters(Command command) {
  command.operands = "ID... | --all";
  command.most_operands = kAnyNumber;
  command.options.push_back({"all", nullptr, "every letter that passes the filters below"});
  for (const Option& option : Letters::options()) command.options.push_back(option);
  command.options.push_back({"json", nullptr, "print one line of JSON"});
  return command;
}

}  // namespace

Command dead_retry_command() {
  return on_letters(
      {.name = "dead retry",
       .summary = "Write dead letters to the destination, and remove those it takes",
       .details = "A retry never replaces a newer row. Where no version tells which is newer, a\n"
                  "letter whose key is already there is listed and left alone. Exits 1 if any\n"
                  "letter stays.",
       .options = {{"overwrite", nullptr, "write those letters all the same"},
                   {"set", "COLUMN=VALUE",
                    "give this column of the queue this value first; it is text, never SQL, and a "
                    "letter that stays keeps its own",
                    true},
                   {"null", "COLUMN", "the same, with NULL", true},
                   {"take-key", nullptr,
                    "let a correction give a letter the key of a row that is already there"}},
       .run = retry});
}

Command dead_drop_command() {
  return on_letters({.name = "dead drop",
                     .summary = "Delete dead letters for good",
                     .details = "To keep a copy, save 'weeklyd dead list --json' first.",
                     .run = drop});
}

}  // namespace weeklyd::cli
