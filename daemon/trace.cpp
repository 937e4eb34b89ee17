#include <fmt/core.h>

#include "command.h"
#include "terminal.h"
#include "trace_report.h"

namespace weeklyd::cli {
namespace {

/// Progress goes to standard error, and only once the search has taken a moment.
std::vector<TraceReport::Queue> search_all(const std::vector<operate::Target>& targets,
                                           const trace::Request& request) {
  trace::Tally tally;
  auto running = std::async(std::launch::async, [&] {
    return operate::on_each(targets, [&](const operate::Target& target) {
      return trace::search(target, request, tally);
    });
  });
  Progress progress(stderr);
  for (auto pause = 1000ms; running.wait_for(pause) != std::future_status::ready; pause = 100ms)
    progress.show(tally.done, tally.total, "");
  std::vector<TraceReport::Queue> queues;
  for (auto& story : running.get()) queues.push_back({targets[queues.size()], story.get()});
  return queues;
}

/// In a file with several pipelines, those that lack a column are simply not meant.
void leave_out_unmeant(TraceReport& report) {
  std::vector<TraceReport::Queue> meant;
  std::vector<std::string> unknown;
  for (TraceReport::Queue& queue : report.queues) {
    trace::QueueStory& story = queue.story;
    if (story.problems.empty() && !story.unknown_columns.empty()) {
      unknown.push_back(story.unknown_columns[0]);
      continue;
    }
    story.problems.append_range(story.unknown_columns);
    for (const std::string& problem : story.problems)
      report.problems.push_back(fmt::format("{}: {}", queue.target.label(), problem));
    meant.push_back(std::move(queue));
  }
  if (meant.empty() && !unknown.empty()) throw UsageError(unknown[0]);
  report.queues = std::move(meant);
}

/// Times are in whole seconds. Within one, a letter goes among the deliveries by its place in the
/// queue.
void order_events(TraceReport& report) {
  using Kind = trace::Place::Kind;
  for (TraceReport::Queue& queue : report.queues) {
    double reached = 0;  // So that deliveries stay in the journal's order.
    for (trace::Sighting& sighting : queue.story.sightings) {
      if (sighting.place.kind == Kind::Delivered)
        sighting.order = reached = std::max(reached, sighting.order);
      report.events.push_back({&queue, &sighting});
    }
  }
  std::ranges::stable_sort(report.events, {}, [](const TraceReport::Event& event) {
    const trace::Place& place = event.sighting->place;
    return std::tuple(place.kind == Kind::Waiting, place.at, event.sighting->order, place.kind);
  });
}

void look_in_destination(TraceReport& report, const config::Pipeline& pipeline,
                         mysql::HandshakeLimits& limits) {
  std::vector<const trace::Sighting*> sightings;
  for (const auto& [queue, sighting] : report.events) {
    if (&queue->target.pipeline == &pipeline) sightings.push_back(sighting);
  }
  std::span<const trace::Filter> filters;
  for (const auto& [target, story] : report.queues) {
    if (&target.pipeline == &pipeline && filters.empty()) filters = story.filters;
  }
  try {
    report.destinations.push_back(
        {&pipeline, trace::look_up(pipeline, limits, sightings, filters)});
  } catch (const Error& error) {
    report.problems.emplace_back(error.what());
  }
}

Exit trace(const Arguments& arguments) {
  trace::Request request{.since = since_option(arguments)};
  std::vector<std::string> others;
  for (const std::string& operand : arguments.operands) {
    if (!operand.contains('=')) {
      others.push_back(operand);
      continue;
    }
    const auto [column, value] = split_assignment(operand);
    request.terms.push_back({column, value});
  }
  if (request.terms.empty())
    throw UsageError("say which row, as in 'weeklyd trace diary_id=12345'");
  const config::Config config = load_selected(arguments, pipeline_option(arguments, others));
  mysql::HandshakeLimits limits;
  TraceReport report{.config = config};
  if (request.since)
    report.since =
        std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now() - *request.since);
  report.queues = search_all(operate::targets_of(config, limits), request);
  leave_out_unmeant(report);
  order_events(report);
  for (const config::Pipeline& pipeline : config.pipelines)
    look_in_destination(report, pipeline, limits);

  arguments.has("json") ? print_json(report) : print_text(report);
  std::ranges::for_each(report.problems, complain);
  return report.found() && report.problems.empty() ? Exit::Done : Exit::Failed;
}

}  // namespace

Command trace_command() {
  return {
      .name = "trace",
      .operands = "[PIPELINE] COLUMN=VALUE...",
      .most_operands = kAnyNumber,
      .summary = "Tell where a row is, and where it has been",
      .details =
          "Searches each queue, its dead letters and its journal, and then the destination.\n"
          "A column is the destination's or the queue's; TABLE.COLUMN says which. It changes\n"
          "nothing. Exits 1 if no row is found, or if a server could not be asked.",
      .options =
          {{"since", "TIME",
            "only deliveries and dead letters since TIME: 6h, or '2027-01-02 03:00' in local time"},
           kPipelineOption,
           {"json", nullptr, "print one line of JSON"}},
      .run = trace};
}

}  // namespace weeklyd::cli
