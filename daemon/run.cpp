#include "base/log.h"
#include "base/text.h"
#include "command.h"
#include "config/load.h"
#include "drain/service.h"
#include "monitor/metrics_server.h"
#include "monitor/systemd.h"
#include "signals.h"

namespace weeklyd::cli {
namespace {

Exit run(const Arguments& arguments) {
  const Signals signals{SIGTERM, SIGINT};
  const config::Config config = config::load(arguments.config_file);
  log::start();

  // The port comes first: a daemon that cannot be watched should not have begun to drain.
  drain::Service service;
  std::optional<monitor::MetricsServer> metrics;
  if (config.metrics) metrics.emplace(*config.metrics, [&service] { return service.snapshot(); });
  service.start(config);
  log::info(
      "weeklyd {} is draining {}{}", WEEKLYD_VERSION,
      count_of(service.snapshot().queues.size(), "queue"),
      config.metrics ? fmt::format("; metrics at http://{}/metrics", config.metrics->label()) : "");

  monitor::Systemd systemd;
  monitor::Systemd::ready();
  do {
    systemd.report(service.snapshot());
  } while (!signals.wait(systemd.interval()));

  log::info("stopping");
  monitor::Systemd::stopping();
  // A thread that is connecting to a frozen server cannot be woken. To leave it behind is as safe
  // as kill -9, so the process ends here, without the destructors that would wait for it.
  log::info("{}", service.stop(2500ms) ? "stopped" : "stopped without waiting for a silent server");
  std::_Exit(static_cast<int>(Exit::Done));
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Drain the queues, in the foreground, until stopped",
          .details =
              "Rows stay in their queue while a server is down. SIGTERM or Ctrl-C finishes the\n"
              "batch in flight and exits. The log goes to standard error.",
          .run = run};
}

}  // namespace weeklyd::cli
