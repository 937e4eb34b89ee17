#include "command.h"
#include "config/load.h"
#include "core/log.h"
#include "service/monitor/systemd.h"
#include "terminal.h"
#include "tools/idgen/dispenser.h"

namespace weeklyd::cli {
namespace {

constexpr std::size_t kMostClients = 10'000;

Exit idgen(const Arguments& arguments) {
  const Signals signals{SIGTERM, SIGINT, SIGHUP};
  const config::Config file = config::load(arguments.config_file, config::Use::Idgen);
  const config::Idgen& config = file.idgen.value();
  log::start(log::Level::Info, file.log_format);
  idgen::Dispenser dispenser(config);
  const service::HttpServer server(config.listen, kMostClients,
                                   std::bind_front(idgen::answer, std::ref(dispenser)));
  log::info("weeklyd {} gives out IDs at http://{}/id", WEEKLYD_VERSION, config.listen.label());

  monitor::Systemd systemd;
  monitor::Systemd::ready();
  for (std::optional<int> signal; !signal || signal == SIGHUP;
       signal = signals.wait(systemd.interval())) {
    if (signal) log::warn("idgen does not reload; restart it");
    const idgen::Dispenser::Status status = dispenser.status();
    systemd.report(dispenser.alive() && server.alive()
                       ? std::nullopt
                       : std::optional("a thread has stopped making its rounds"),
                   status.problem.empty() ? count_of(status.ids, "ID") + " given out"
                                          : printable(status.problem));
  }
  // A request in flight is lost with its IDs, which are then never used.
  monitor::Systemd::stopping();
  exit_at_once(Exit::Done);
}

}  // namespace

Command idgen_command() {
  return {.name = "idgen",
          .summary = "Give out IDs over HTTP, in the foreground, until stopped",
          .details =
              "GET or POST /id[?count=N] answers one ID a line. It also serves /metrics and\n"
              "/healthz.",
          .run = idgen};
}

}  // namespace weeklyd::cli
