#include "command.h"
#include "config/load.h"
#include "core/log.h"
#include "core/text.h"
#include "service/monitor/control.h"
#include "service/monitor/metrics.h"
#include "service/monitor/systemd.h"
#include "terminal.h"

namespace weeklyd::cli {
namespace {

/// Few enough to leave the files that the databases need.
constexpr std::size_t kMostScrapers = 256;

/// The service, and the two ways to look at it.
class Daemon {
 public:
  /// Throws, having changed nothing, if the metrics port cannot be had.
  void apply(const config::Config& config) {
    if (!config_ || config.metrics != config_->metrics) move_metrics(config.metrics);
    // Its thread comes first: if there are too few, it is what can say so.
    if (!control_ || config.state_dir != config_->state_dir) open_control_socket(config.state_dir);
    service_.apply(config);
    config_ = config;
    log::change_format(config.log_format);
    log::info("weeklyd {} is draining {}{}", WEEKLYD_VERSION,
              count_of(service_.snapshot().queues.size(), "queue"),
              config.metrics
                  ? fmt::format("; metrics at http://{}/metrics", config.metrics->label())
                  : "");
  }

  void reload(const std::filesystem::path& file) {
    monitor::Systemd::reloading();
    try {
      apply(config::load(file, config::Use::Drain));
      service_.set_reload_error("");
      log::info("reloaded {}", file.string());
    } catch (const std::runtime_error& error) {
      service_.set_reload_error(error.what());
      log::error("reload refused, and the old configuration stays in force: {}", error.what());
    }
    monitor::Systemd::ready();
  }

  service::Service& service() { return service_; }

 private:
  void move_metrics(const std::optional<config::Address>& address) {
    const auto serve = [this](const std::optional<config::Address>& at) {
      metrics_.reset();  // First, since the two addresses may overlap.
      if (!at) return;
      metrics_.emplace(*at, kMostScrapers,
                       [this](const service::Request& request, const auto& respond) {
                         respond(monitor::answer(request, service_.snapshot()));
                       });
    };
    try {
      serve(address);
    } catch (const std::runtime_error&) {
      if (config_) serve(config_->metrics);
      throw;
    }
  }

  /// Rows matter more than this socket, and the commands can do without it.
  void open_control_socket(const std::string& state_dir) {
    try {
      control_ = std::make_unique<monitor::ControlServer>(state_dir, service_);
    } catch (const std::runtime_error& error) {
      log::warn("'status' and 'replay' will not find this daemon: {}", error.what());
    }
  }

  std::optional<config::Config> config_;
  service::Service service_;
  std::optional<service::HttpServer> metrics_;
  std::unique_ptr<monitor::ControlServer> control_;
};

Exit run(const Arguments& arguments) {
  const Signals signals{SIGTERM, SIGINT, SIGHUP};
  const config::Config config = config::load(arguments.config_file, config::Use::Drain);
  log::start(log::Level::Info, config.log_format);
  Daemon daemon;
  daemon.apply(config);

  monitor::Systemd systemd;
  monitor::Systemd::ready();
  for (std::optional<int> signal; !signal || signal == SIGHUP;
       signal = signals.wait(systemd.interval())) {
    if (signal) daemon.reload(arguments.config_file);
    daemon.service().tend();
    const service::Snapshot snapshot = daemon.service().snapshot();
    systemd.report(monitor::ailment(snapshot), monitor::status_line(snapshot));
  }

  log::info("stopping");
  monitor::Systemd::stopping();
  log::info("{}", daemon.service().stop(kTimeToStop)
                      ? "stopped"
                      : "stopped without waiting for a silent server");
  exit_at_once(Exit::Done);
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Drain the queues, in the foreground, until stopped",
          .details =
              "Rows stay in their queue while a server is down. SIGTERM or Ctrl-C finishes the\n"
              "batch in flight and exits; SIGHUP reads the file again. The log goes to\n"
              "standard error.",
          .run = run};
}

}  // namespace weeklyd::cli
