#include "support/daemon.h"

#include <csignal>
#include <sstream>

#include "core/system.h"

namespace weeklyd::test {

std::string program() {
  const std::string other = environment("WEEKLYD_TEST_PROGRAM");
  return other.empty() ? WEEKLYD_PROGRAM : other;
}

Outcome weeklyd(Lines words, const Environment& environment) {
  words.insert(words.begin(), program());
  Outcome outcome = execute(words, environment);
  if (occurrences(outcome.output, "Sanitizer") + occurrences(outcome.output, "runtime error") > 0)
    throw std::runtime_error(outcome.output);
  return outcome;
}

std::string server_yaml(const std::string& name, const Login& login, const std::string& more) {
  // A staging host may be on another machine; TLS has tests of its own.
  const bool plain = login.host != "127.0.0.1" && !more.contains("tls");
  return fmt::format("  {}: {{host: {}, port: {}, user: {}, password: '{}', database: {}{}{}{}}}\n",
                     name, login.host, login.port, login.user, replaced(login.password, "'", "''"),
                     login.database, plain ? ", tls: off" : "", more.empty() ? "" : ", ", more);
}

std::string queue_yaml(const std::string& server, const QueueHost& host, const std::string& table) {
  return fmt::format("{{server: {}, table: '{}'{}}}", server, table,
                     host.is_stand_in() ? ", type: q4m" : "");
}

void ConfigFile::rewrite(const std::string& yaml) const {
  write_file(path(),
             fmt::format("{}\nmetrics: 127.0.0.1:{}\nstate_dir: state\n", yaml, metrics_port()));
}

Outcome ConfigFile::run(Lines words) const {
  words.insert(words.end(), {"-c", path()});
  return weeklyd(words);
}

Daemon::Daemon(const std::string& yaml, Environment environment, Lines launcher)
    : config_(yaml), environment_(std::move(environment)), launcher_(std::move(launcher)) {
  restart();
}

void Daemon::restart() {
  process_.reset();
  const auto starts = [this] {
    return occurrences(read_file(config_.folder() / "log"), " is draining ");
  };
  const std::size_t before = starts();
  Lines command = launcher_;
  command.insert(command.end(), {program(), "run", "-c", config_.path()});
  process_ = std::make_unique<Process>(command, config_.folder() / "log", environment_);
  eventually([&] { return !process_->running() || starts() > before; });
  if (!process_->running()) throw std::runtime_error("weeklyd did not start: " + log());
}

int Daemon::stop() {
  process_->signal(SIGTERM);
  return process_->wait();
}

std::optional<double> Daemon::metric(std::string_view name, std::string_view label) const {
  std::istringstream lines(http_get(config_.metrics_port(), "/metrics").body);
  std::optional<double> sum;
  for (std::string line; std::getline(lines, line);) {
    if (line.substr(0, line.find_first_of("{ ")) == name && line.contains(label)) {
      sum = sum.value_or(0) + std::stod(line.substr(line.rfind(' ')));
    }
  }
  return sum;
}

bool Daemon::is(std::string_view state) const {
  // It holds from its start until it has reached its servers; that is not the hold that tests mean.
  return (state != "holding" || log().contains("holding rows")) &&
         metric("weeklyd_consumer_state", fmt::format("state=\"{}\"", state)) >= 1;
}

bool Daemon::reaches(std::string_view state) const {
  return eventually([&] { return is(state); });
}

bool Daemon::logs(std::string_view text) const {
  return eventually([&] { return log().contains(text); });
}

bool Daemon::retries(int count) const {
  const double goal = metric("weeklyd_errors_total").value_or(0) + count;
  return eventually([&] { return metric("weeklyd_errors_total") >= goal; });
}

}  // namespace weeklyd::test
