#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "command.h"
#include "config/load.h"
#include "core/system.h"
#include "core/units.h"
#include "service/monitor/control.h"
#include "terminal.h"
#include "tools/operate.h"

namespace weeklyd::cli {
namespace {

using monitor::QueueView;
using monitor::StatusView;

QueueView look_directly(const operate::Target& target) {
  QueueView view{target.pipeline.name, target.label(), target.queue.table.location(), "stopped"};
  try {
    const operate::Survey survey = operate::survey(target);
    view.backlog = survey.backlog;
    if (survey.being_drained) {
      view.state = "elsewhere";
      view.reason = "another weeklyd holds this queue";
    } else if (survey.paused_for) {
      view.state = "paused";
      view.reason = deliver::paused_reason(*survey.paused_for);
    }
  } catch (const std::runtime_error& error) {
    view.state = "unknown";
    view.reason = error.what();
    view.next_step = "run 'weeklyd check', and mend what it names";
  }
  return view;
}

/// The daemon's word on its queues, then the servers' on the file's other queues.
StatusView gather(const Arguments& arguments, mysql::HandshakeLimits& limits) {
  config::Config outline;
  try {
    outline = config::load(arguments.config_file, config::Use::Outline);
  } catch (const config::Error& error) {
    // A daemon runs on after its file has been spoilt, and that is when it is looked for.
    auto status = monitor::ask_status(config::guess_state_dir(arguments.config_file));
    if (!status) throw;
    status->reload_error = error.what();
    return *status;
  }
  StatusView status = monitor::ask_status(outline.state_dir).value_or(StatusView());
  const auto unserved = [&](const config::Config& config) {
    std::vector<operate::Target> targets;
    for (const operate::Target& target : operate::targets_of(config, limits)) {
      if (!std::ranges::contains(status.queues, target.queue.table.location(),
                                 &QueueView::location))
        targets.push_back(target);
    }
    return targets;
  };
  if (unserved(outline).empty()) return status;
  const config::Config config = config::load(arguments.config_file, config::Use::Drain);
  for (auto& view : operate::on_each(unserved(config), look_directly))
    status.queues.push_back(view.get());
  return status;
}

Colour colour_of(const std::string& state) {
  if (state == "idle" || state == "draining") return Colour::Green;
  if (state == "holding" || state == "stopped" || state == "unknown") return Colour::Red;
  return state == "standby" || state == "elsewhere" ? Colour::Cyan : Colour::Yellow;
}

std::vector<Cell> cells_of(const QueueView& queue) {
  const auto number = [](auto value) {
    return value ? grouped(static_cast<std::uint64_t>(std::llround(*value))) : "-";
  };
  const auto count = [](std::optional<std::uint64_t> value) {
    return value ? grouped(*value) : "-";
  };
  const auto time = [](std::optional<double> value) {
    return value ? format_duration(from_seconds(std::min(*value, 3e9))) : "-";
  };
  const deliver::Backlog& backlog = queue.backlog;
  return {{queue.pipeline},
          {queue.queue},
          {queue.state, colour_of(queue.state)},
          {count(backlog.rows)},
          {time(backlog.lag_seconds)},
          {number(backlog.rate)},
          {time(backlog.seconds_to_empty)},
          {count(backlog.dead_letters), backlog.dead_letters > 0 ? Colour::Yellow : Colour::None},
          {queue.destination.empty() ? "-" : queue.destination}};
}

std::string render(const StatusView& status) {
  std::vector<std::vector<Cell>> rows;
  std::string reasons;
  for (const QueueView& queue : status.queues) {
    rows.push_back(cells_of(queue));
    const deliver::JournalFigures journal =
        queue.backlog.journal.value_or(deliver::JournalFigures());
    if (journal.gap) {
      reasons += fmt::format(
          "{} {}: rows delivered {} may be missing from the destination; once they are restored, "
          "'weeklyd clear-gap'\n",
          printable(queue.queue), paint("has a gap", Colour::Red), journal.gap->describe());
    }
    if (journal.replay_since) {
      reasons +=
          printable(fmt::format("{} has a new destination; to give it the journal's rows: weeklyd "
                                "replay {} --since '{}'",
                                queue.queue, queue.pipeline, format_time(*journal.replay_since))) +
          '\n';
    }
    if (journal.short_of_room) {
      reasons += fmt::format(
          "{} {}: its journal gives up entries, so a restore may lose rows; free some disk on the "
          "queue host, and see the log\n",
          printable(queue.queue), paint("is short of room", Colour::Red));
    }
    if (journal.rows_owed > 0 && queue.state != "rewinding") {
      reasons += fmt::format("{} has {} to rewind\n", printable(queue.queue),
                             count_of(journal.rows_owed, "row"));
    }
    if (queue.reason.empty()) continue;
    reasons += printable(fmt::format("{} ({}): {}", queue.queue, queue.state, queue.reason)) + '\n';
    if (!queue.next_step.empty())
      reasons += fmt::format("  {} {}\n", paint("next:", Colour::Bold), printable(queue.next_step));
  }
  std::string text = status.daemon_running
                         ? ""
                         : paint("The daemon is not running here.", Colour::Red) +
                               " These figures are from the queue servers.\nIf it should be, "
                               "'systemctl status weeklyd' says why it is not.\n\n";
  text += join(tabulate({"PIPELINE", "QUEUE", "STATE", ">DEPTH", ">LAG", ">ROWS/S", ">EMPTY IN",
                         ">DEAD", "WRITES TO"},
                        rows),
               "\n") +
          '\n';
  if (!status.reload_error.empty())
    reasons += paint("The daemon keeps its old configuration: ", Colour::Red) +
               printable(status.reload_error) + '\n';
  return reasons.empty() ? text : text + '\n' + reasons;
}

Exit status(const Arguments& arguments) {
  const bool json = arguments.has("json");
  mysql::HandshakeLimits limits;
  if (!arguments.has("watch")) {
    const StatusView status = gather(arguments, limits);
    fmt::print("{}", json ? encode(status) + '\n' : render(status));
    return !std::ranges::contains(status.queues, "unknown", &QueueView::state) ? Exit::Done
                                                                               : Exit::Failed;
  }
  const Signals signals{SIGINT, SIGTERM};
  const bool in_place = !json && is_terminal(STDOUT_FILENO);
  do {
    const StatusView status = gather(arguments, limits);
    fmt::print("{}{}\n", in_place ? "\x1b[H\x1b[J" : "", json ? encode(status) : render(status));
  } while (std::fflush(stdout) == 0 && !signals.wait(1s));
  return Exit::Done;
}

}  // namespace

Command status_command() {
  return {.name = "status",
          .summary = "Show each queue's state, depth, lag, rate and time to empty",
          .details =
              "Asks the daemon or, if none runs here, the queue servers. '-' is a figure that\n"
              "is not known. Exits 1 if a queue can be seen in neither way.",
          .options = {{"json", nullptr, "print one line of JSON"},
                      {"watch", nullptr, "show it again every second, until Ctrl-C"}},
          .run = status};
}

}  // namespace weeklyd::cli
