#include "tools/operate.h"

#include <fmt/core.h>

#include "command.h"
#include "core/text.h"
#include "terminal.h"

namespace weeklyd::cli {
namespace {

using Action = std::string (*)(const operate::Target&);

/// `action` returns the word for what it did to a queue, and `verb` is what a failure did not.
/// Where there is a `first` step, it is taken on all queues before the action is on any.
Exit on_every_queue(const Arguments& arguments, std::string_view verb, Action action,
                    void (*first)(const operate::Target&) = nullptr) {
  const config::Config config = load_selected(arguments, arguments.first_operand());
  mysql::HandshakeLimits limits;
  const std::vector<operate::Target> targets = operate::targets_of(config, limits);
  auto first_results = operate::on_each(targets, [first](const operate::Target& target) {
    if (first != nullptr) first(target);
  });
  auto results = operate::on_each(targets, [&](const operate::Target& target) {
    first_results.at(static_cast<std::size_t>(&target - targets.data())).get();
    return action(target);
  });
  std::size_t missed = 0;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const std::string queue =
        printable(fmt::format("{} {}", targets[i].pipeline.name, targets[i].label()));
    try {
      fmt::print("{}: {}\n", queue, paint(results[i].get(), Colour::Green));
    } catch (const std::runtime_error& error) {
      fmt::print("{}: {}: {}\n", queue, paint("MISSED", Colour::Red), printable(error.what()));
      ++missed;
    }
  }
  if (missed > 0) {
    throw std::runtime_error(fmt::format("could not {} {} of {}; it is safe to run this again",
                                         verb, missed, count_of(targets.size(), "queue")));
  }
  return Exit::Done;
}

Exit pause(const Arguments& arguments) {
  return on_every_queue(
      arguments, "pause",
      [](const operate::Target& target) -> std::string {
        operate::await_pause(target);
        return "paused";
      },
      operate::set_pause_mark);
}

Exit resume(const Arguments& arguments) {
  return on_every_queue(arguments, "resume", [](const operate::Target& target) -> std::string {
    return operate::resume(target) ? "resumed" : "was not paused";
  });
}

Exit clear_gap(const Arguments& arguments) {
  return on_every_queue(arguments, "reach", [](const operate::Target& target) -> std::string {
    const auto gap = operate::clear_gap(target);
    return gap ? "cleared the gap " + gap->describe() : "has no gap";
  });
}

}  // namespace

Command clear_gap_command() {
  return {.name = "clear-gap",
          .operands = "[PIPELINE]",
          .most_operands = 1,
          .summary = "Say that the rows of a reported gap have been dealt with",
          .details =
              "A gap is a time whose rows the destination has lost and the journal no longer\n"
              "has. This ends its alert, and restores no row.",
          .run = clear_gap};
}

Command pause_command() {
  return {.name = "pause",
          .operands = "[PIPELINE]",
          .most_operands = 1,
          .summary = "Stop delivery from every queue in the file, until 'resume'",
          .details =
              "Returns once nothing is in flight. The mark is kept beside each queue, so it\n"
              "binds every daemon, running or not, and survives a reboot. Exits 1 if it missed\n"
              "a queue.",
          .run = pause};
}

Command resume_command() {
  return {.name = "resume",
          .operands = "[PIPELINE]",
          .most_operands = 1,
          .summary = "Let delivery go on after 'pause'",
          .details = "Exits 1 if it missed a queue.",
          .run = resume};
}

}  // namespace weeklyd::cli
