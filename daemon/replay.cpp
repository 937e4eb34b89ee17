#include <fmt/core.h>

#include <algorithm>

#include "command.h"
#include "core/log.h"
#include "core/units.h"
#include "service/monitor/control.h"
#include "terminal.h"

namespace weeklyd::cli {
namespace {

bool daemon_serves(const config::Config& config) {
  const auto status = monitor::ask_status(config.state_dir);
  const auto serves = [&](const config::Pipeline& pipeline) {
    return std::ranges::all_of(pipeline.from, [&](const config::Queue& wanted) {
      return std::ranges::any_of(status->queues, [&](const monitor::QueueView& queue) {
        return queue.pipeline == pipeline.name && queue.location == wanted.table.location();
      });
    });
  };
  return status && std::ranges::all_of(config.pipelines, serves);
}

/// With only the pipelines that have the --table, if one is given.
config::Config load_replayed(const Arguments& arguments, config::Use use) {
  config::Config config = load_selected(arguments, arguments.first_operand(), use);
  const auto table = arguments.value("table");
  if (!table) return config;
  std::vector<std::string> names;
  for (const config::Pipeline& pipeline : config.pipelines)
    std::ranges::copy(pipeline.to.names(), std::back_inserter(names));
  std::erase_if(config.pipelines, [&](const config::Pipeline& pipeline) {
    return pipeline.to.find(*table) == nullptr;
  });
  if (config.pipelines.empty())
    throw UsageError(
        fmt::format("no 'to' has a table '{}'{}", *table, did_you_mean(*table, names)));
  return config;
}

/// Shows the replay until it is over or interrupted, and returns its last report.
template <typename Replay>
deliver::ReplayReport follow(Replay& replay, const Signals& signals) {
  Progress progress;
  for (;;) {
    deliver::ReplayReport report = replay.poll();
    const std::string note =
        report.failures.empty() ? report.waiting_for : "gave up on " + report.failures.front();
    if (!report.over) progress.show(report.done, report.total, note);
    if (report.over || signals.wait(report.total ? 100ms : 20ms)) return report;
  }
}

Exit summarise(const deliver::ReplayReport& report, Duration took) {
  fmt::print(
      "{}{} written{} and {} dead, in {} ({}/s).\n",
      report.redelivered == 0 ? ""
                              : count_of(report.redelivered, "row") +
                                    " delivered again from the journal. From the queue, ",
      count_of(report.written, "row"),
      report.dropped == 0 ? "" : ", " + grouped(report.dropped) + " dropped", grouped(report.dead),
      format_duration(took),
      grouped(static_cast<std::uint64_t>(static_cast<double>(report.done) / to_seconds(took))));
  std::vector<std::string> problems = report.failures;
  for (const std::string& gap : report.gaps) fmt::print("{}.\n", printable(gap));
  if (!report.over)
    problems.emplace_back("interrupted; no row is lost, and running it again continues");
  if (report.dead > 0)
    problems.push_back(count_of(report.dead, "row") +
                       " went to the dead letters; see 'weeklyd dead list'");
  std::ranges::for_each(problems, complain);
  return problems.empty() ? Exit::Done : Exit::Failed;
}

[[noreturn]] void replay_here(const config::Config& config, const deliver::ReplayRequest& request,
                              const Signals& signals) {
  log::start(log::Level::Silent);
  const TimePoint start = Clock::now();
  service::Service service(service::Service::Mode::OnlyReplay);
  service.apply(config);
  const auto replay = service.replay(request);
  const bool over = follow(*replay, signals).over;
  const Duration took = Clock::now() - start;
  service.stop(kTimeToStop);
  deliver::ReplayReport report = replay->poll();  // With the batch that was in flight.
  report.over = over;
  exit_at_once(summarise(report, took));
}

Exit replay(const Arguments& arguments) {
  const Signals signals{SIGINT, SIGTERM, SIGHUP};
  deliver::ReplayRequest request{.rate = number_option(arguments, "rate", config::kHighestRate),
                                 .accept_dead = arguments.has("accept-dead"),
                                 .since = since_option(arguments),
                                 .table = arguments.value("table").value_or("")};
  if (arguments.has("table") && !request.since) throw UsageError("--table needs --since");
  const config::Config outline = load_replayed(arguments, config::Use::Outline);
  for (const config::Pipeline& pipeline : outline.pipelines)
    request.pipelines.push_back(pipeline.name);

  const std::string names = join(request.pipelines, ", ");
  const std::string_view caveat =
      request.rate ? "The cap ends with the replay, however that ends: a daemon then goes on at "
                     "its own pace,\nunless the pipeline is paused.\n"
                   : "";
  if (!daemon_serves(outline)) {
    const config::Config config = load_replayed(arguments, config::Use::Drain);
    fmt::print("Replaying {} in this process.\n{}", names, caveat);
    replay_here(config, request, signals);
  }
  const TimePoint start = Clock::now();
  monitor::RemoteReplay replay(outline.state_dir, request);
  fmt::print("Replaying {} through the daemon.\n{}", names, caveat);
  const deliver::ReplayReport report = follow(replay, signals);
  return summarise(report, Clock::now() - start);
}

}  // namespace

Command replay_command() {
  return {
      .name = "replay",
      .operands = "[PIPELINE]",
      .most_operands = 1,
      .summary = "Drain what is queued now, with a progress bar, and exit",
      .details =
          "Drives the daemon if one runs here with these queues, and otherwise does the\n"
          "work itself. A paused pipeline is replayed and stays paused. Ctrl-C is safe.\n"
          "Exits 1 if a server is out of reach, or a row went to the dead letters.",
      .options = {{"rate", "N", "at most N rows a second for each pipeline, until the replay ends"},
                  {"since", "TIME",
                   "first deliver again, from the journal, all that was delivered since TIME: 6h, "
                   "or '2027-01-02 03:00' in local time"},
                  {"table", "NAME", "with --since: deliver those rows again to this table alone"},
                  {"accept-dead", nullptr,
                   "let a flood of refused rows through to the dead letters"}},
      .run = replay};
}

}  // namespace weeklyd::cli
