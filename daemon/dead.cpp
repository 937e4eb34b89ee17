#include <fmt/core.h>

#include "core/log.h"
#include "deliver/letters/retry.h"
#include "letters.h"
#include "mysql/hosts.h"

namespace weeklyd::cli {
namespace {

Exit retry(const Arguments& arguments) {
  log::start(log::Level::Warning);
  const Letters letters(arguments, true);
  std::uint64_t delivered = 0;
  std::uint64_t kept = 0;
  const bool complete = letters.for_each_queue(
      [&](const operate::Target& target, const deliver::LetterFilter& filter) {
        SystemEnv env;
        mysql::Hosts hosts(target.pipeline, &target.queue, target.limits);
        deliver::retry_letters(env, hosts, target.pipeline, target.queue,
                               {.filter = filter,
                                .overwrite = arguments.has("overwrite"),
                                .on_delivered = [&](std::size_t count) { delivered += count; },
                                .on_kept =
                                    [&](std::uint64_t id, const std::string& reason) {
                                      fmt::print("{} stays: {}\n", letters.name_of(target, id),
                                                 printable(reason));
                                      ++kept;
                                    }});
      });
  fmt::print("{} delivered or superseded, {} kept.\n", count_of(delivered, "dead letter"), kept);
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
  fmt::print("{} dropped.\n", count_of(dropped, "dead letter"));
  return complete ? Exit::Done : Exit::Failed;
}

Command on_letters(Command command) {
  command.operands = "ID... | --all";
  command.most_operands = kAnyNumber;
  command.options.push_back({"all", nullptr, "every letter that passes the filters below"});
  for (const Option& option : Letters::options()) command.options.push_back(option);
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
       .options = {{"overwrite", nullptr, "write those letters all the same"}},
       .run = retry});
}

Command dead_drop_command() {
  return on_letters({.name = "dead drop",
                     .summary = "Delete dead letters for good",
                     .details = "To keep a copy, save 'weeklyd dead list --json' first.",
                     .run = drop});
}

}  // namespace weeklyd::cli
