#include "tools/reconcile/reconcile.h"

#include <fmt/core.h>

#include <algorithm>

#include "command.h"
#include "core/log.h"
#include "core/text.h"
#include "core/units.h"
#include "terminal.h"

namespace weeklyd::cli {
namespace {

Cell result_of(const reconcile::Tally& tally) {
  if (!tally.failure.empty()) return {"FAILED", Colour::Red};
  return tally.missing + tally.older > tally.written ? Cell{"differs", Colour::Yellow}
                                                     : Cell{"ok", Colour::Green};
}

/// Returns whether the destination is now known to match the nodes.
bool reconcile_table(const config::Pipeline& pipeline, const config::Reconcile& settings,
                     const reconcile::Options& options) {
  const auto reach = reconcile::reach(settings, options);
  fmt::print("{} {} of {} with {}.\n", options.dry_run ? "Comparing" : "Reconciling",
             reach ? "the last " + format_duration(*reach) : "all",
             printable(pipeline.to.locate(settings.into).label()),
             settings.manager ? "its nodes" : "table " + printable(settings.table));
  std::vector<reconcile::Tally> tallies;
  {
    Progress progress;
    tallies =
        reconcile::reconcile(pipeline, settings, options,
                             [&](std::uint64_t read, std::uint64_t total, const std::string& node) {
                               progress.show(read, total, node);
                             });
  }
  std::vector<std::vector<Cell>> rows;
  std::vector<std::string> problems;
  bool complete = true;
  std::uint64_t differing = 0;
  for (const reconcile::Tally& tally : tallies) {
    rows.push_back({{tally.node},
                    {grouped(tally.read)},
                    {grouped(tally.ignored)},
                    {grouped(tally.missing)},
                    {grouped(tally.older)},
                    {grouped(tally.written)},
                    result_of(tally)});
    if (!tally.failure.empty())
      problems.push_back(fmt::format("node {}: {}", tally.node, tally.failure));
    if (tally.homeless > 0) {
      problems.push_back(
          fmt::format("node {}: ignored {} of members that the manager does not know", tally.node,
                      count_of(tally.homeless, "row")));
    }
    complete = complete && tally.failure.empty();
    differing += tally.missing + tally.older - tally.written;
  }
  fmt::print(
      "{}\n",
      join(
          tabulate({"NODE", ">READ", ">IGNORED", ">MISSING", ">OLDER", ">WRITTEN", "RESULT"}, rows),
          "\n"));
  if (differing > 0) fmt::print("The destination still lacks {}.\n", count_of(differing, "change"));
  std::ranges::for_each(problems, complain);
  return complete && differing == 0;
}

Exit run(const Arguments& arguments) {
  log::start(log::Level::Warning);
  const reconcile::Options options{.since = since_option(arguments),
                                   .dry_run = arguments.has("dry-run"),
                                   .rate = number_option(arguments, "rate", config::kHighestRate)};
  config::Config config =
      load_selected(arguments, arguments.first_operand(), config::Use::Reconcile);
  std::erase_if(config.pipelines,
                [](const config::Pipeline& pipeline) { return pipeline.reconcile.empty(); });
  if (config.pipelines.empty())
    throw UsageError(
        "there is no pipeline with a 'reconcile' key, which names the table of the originals");
  bool matching = true;
  for (const config::Pipeline& pipeline : config.pipelines) {
    for (const config::Reconcile& settings : pipeline.reconcile) {
      if (options.since && !settings.time)
        throw UsageError(fmt::format("--since needs 'time' under the 'reconcile' of pipeline {}",
                                     pipeline.name));
      matching = reconcile_table(pipeline, settings, options) && matching;
    }
  }
  return matching ? Exit::Done : Exit::Failed;
}

}  // namespace

Command reconcile_command() {
  return {.name = "reconcile",
          .operands = "[PIPELINE]",
          .most_operands = 1,
          .summary = "Fill or repair the destination from the original tables",
          .details =
              "Writes what is missing or older, and removes nothing. It is safe to interrupt.\n"
              "With a version and no delete_when it is safe beside a live drain; otherwise the\n"
              "pipeline must be paused. Exits 1 if a node is out of reach, or if a difference\n"
              "is left.",
          .options = {{"since", "TIME",
                       "rows from TIME on: 6h, or '2027-01-02 03:00'; by default 7d with a "
                       "manager, and else all"},
                      {"rate", "N", "write at most N rows a second"},
                      {"dry-run", nullptr, "only report"}},
          .run = run};
}

}  // namespace weeklyd::cli
