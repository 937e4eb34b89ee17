#include <fmt/core.h>

#include <map>
#include <sstream>
#include <thread>

#include "command.h"
#include "config/load.h"
#include "core/text.h"
#include "service/monitor/control.h"
#include "terminal.h"
#include "tools/check/check.h"

namespace weeklyd::cli {
namespace {

using Severity = mysql::Finding::Severity;

void print_line(std::string_view verdict, Colour colour, std::string_view subject,
                std::string_view text) {
  const std::string line =
      text.starts_with(subject) ? std::string(text) : fmt::format("{}: {}", subject, text);
  fmt::print("{} {}\n", paint(fmt::format("{:<7}", verdict), colour), printable(line));
}

std::string place_of(const std::string& fix, const check::Section& section,
                     const config::Config& config) {
  if (!section.unit.empty())
    return fmt::format("under [Service] in 'systemctl edit {}', and then restart it", section.unit);
  const std::string& database =
      std::ranges::find(config.servers, section.server, &config::Server::name)->database;
  return fmt::format(
      "on server {}{}", section.server,
      fix.starts_with("CREATE DATABASE") ? "" : ", in database " + printable(database));
}

void print_section(const check::Section& section, const config::Config& config) {
  if (section.sound() && !section.summary.empty())
    print_line("ok", Colour::Green, section.subject, section.summary);
  for (const auto& [severity, problem, fix, about_source] : section.findings) {
    const bool note = severity == Severity::Note;
    const bool error = severity == Severity::Error;
    print_line(note    ? "note"
               : error ? "error"
                       : "warning",
               note    ? Colour::Cyan
               : error ? Colour::Red
                       : Colour::Yellow,
               section.subject, problem);
    if (fix.empty()) continue;
    fmt::print("        {} {}:\n", note ? "For an administrator," : "Fix,",
               place_of(fix, section, config));
    std::istringstream lines(fix);
    for (std::string line; std::getline(lines, line);)
      fmt::print("          {}\n", printable(line));
  }
  for (const std::string& line : section.sample) fmt::print("        {}\n", line);
}

/// The daemon's word on those of its queues that `config` has too.
std::vector<monitor::QueueView> ask(const config::Config& config) {
  auto queues = monitor::ask_status(config.state_dir).value_or(monitor::StatusView()).queues;
  std::erase_if(queues, [&](const monitor::QueueView& view) {
    return std::ranges::none_of(config.pipelines, [&](const config::Pipeline& pipeline) {
      return std::ranges::any_of(pipeline.from, [&](const config::Queue& queue) {
        return queue.table.location() == view.location;
      });
    });
  });
  return queues;
}

/// Until each hold has ended, or has outlasted a try that began after the first look.
std::vector<monitor::QueueView> ask_after_a_try(const config::Config& config) {
  std::map<std::string, std::uint64_t> first;
  for (const TimePoint deadline = Clock::now() + 6s;; std::this_thread::sleep_for(50ms)) {
    auto queues = ask(config);
    bool settled = true;
    for (const monitor::QueueView& queue : queues) {
      const std::uint64_t before =
          first.try_emplace(queue.location, queue.failed_tries).first->second;
      settled = settled && (queue.failed_tries == 0 || queue.failed_tries >= before + 2);
    }
    if (settled || Clock::now() > deadline) return queues;
  }
}

/// What the daemon that runs with `config`'s state_dir has found out by trying, if one runs.
/// `patient` gives it a few seconds to try again, since the cause of a hold may just have been
/// mended.
std::vector<check::Section> check_daemon(const config::Config& config, bool patient) {
  std::vector<check::Section> sections;
  try {
    for (const monitor::QueueView& queue : patient ? ask_after_a_try(config) : ask(config)) {
      check::Section& section =
          sections.emplace_back(check::Section{.subject = "the daemon, for " + queue.queue});
      if (queue.failed_tries > 0) section.error("is holding: " + queue.reason);
      if (queue.backlog.journal && !queue.backlog.journal->sees_disk) {
        section.warn(
            "cannot see the queue server's disk, so only 'max_size' keeps the journal from filling "
            "it");
      }
    }
  } catch (const std::runtime_error& error) {
    sections.emplace_back(check::Section{.subject = "the daemon"})
        .note(std::string("it could not be asked whether it is holding: ") + error.what());
  }
  return sections;
}

Exit check(const Arguments& arguments) {
  const auto sample = number_option(arguments, "sample", 1000);
  if (sample && arguments.has("offline"))
    throw UsageError("--sample reads the queues, so it cannot go with --offline");
  const config::Config config =
      config::load(arguments.config_file,
                   arguments.has("offline") ? config::Use::Offline : config::Use::Everything);
  print_line("ok", Colour::Green, arguments.config_file.string(),
             fmt::format("{}, {}", count_of(config.servers.size(), "server"),
                         count_of(config.pipelines.size(), "pipeline")));
  if (arguments.has("offline")) return Exit::Done;
  std::fflush(stdout);

  std::uint64_t errors = 0;
  std::uint64_t warnings = 0;
  const auto report = [&](const std::vector<check::Section>& sections) {
    for (const check::Section& section : sections) {
      print_section(section, config);
      for (const mysql::Finding& finding : section.findings) {
        if (finding.severity != Severity::Note)
          ++(finding.severity == Severity::Error ? errors : warnings);
      }
    }
  };
  report(check::check(config, sample.value_or(0)));
  report(check::check_units(arguments.config_file, config));
  report(check_daemon(config, errors == 0));
  fmt::print("\n{}\n", errors + warnings == 0 ? "All is well."
                                              : fmt::format("{}, {}.", count_of(errors, "error"),
                                                            count_of(warnings, "warning")));
  return errors == 0 ? Exit::Done : Exit::Failed;
}

}  // namespace

Command check_command() {
  return {
      .name = "check",
      .summary = "Test the configuration, then each server, grant, key and column",
      .details =
          "Changes nothing. Prints a statement for each finding that one can fix safely.\n"
          "Exits 1 after an error, or if the daemon is holding; warnings alone exit 0.",
      .options = {{"offline", nullptr, "test only the file; read no secret, ask no server"},
                  {"sample", "N", "also show what the N oldest rows of each queue would become"}},
      .run = check};
}

}  // namespace weeklyd::cli
