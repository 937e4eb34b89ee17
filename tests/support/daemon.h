#pragma once

#include "support/queue_host.h"

namespace weeklyd::test {

/// The one that was built, unless WEEKLYD_TEST_PROGRAM names another.
std::string program();

/// Runs the real program to its end.
Outcome weeklyd(Lines words, const Environment& environment = {});

/// An entry for `servers`. `more` is further keys, as in "timeout: 2s, tls: verify".
std::string server_yaml(const std::string& name, const Login& login, const std::string& more = "");

/// An entry for a pipeline's `from`.
std::string queue_yaml(const std::string& server, const QueueHost& host, const std::string& table);

/// A configuration file in a folder of its own, with a metrics port of its own.
class ConfigFile {
 public:
  /// `yaml` has the servers and pipelines.
  explicit ConfigFile(const std::string& yaml) { rewrite(yaml); }

  void rewrite(const std::string& yaml) const;
  /// Runs a command with this file.
  Outcome run(Lines words) const;  // NOLINT(modernize-use-nodiscard)

  [[nodiscard]] fs::path path() const { return folder_ / "weeklyd.yaml"; }
  [[nodiscard]] const TempDir& folder() const { return folder_; }
  [[nodiscard]] int metrics_port() const { return port_.number(); }

 private:
  TempDir folder_;
  Port port_;
};

/// `weeklyd run`, seen from outside. It is killed with this object.
class Daemon {
 public:
  /// Returns once its metrics port and its control socket are open. `launcher` is a command that
  /// runs the rest of its words.
  explicit Daemon(const std::string& yaml, Environment environment = {}, Lines launcher = {});

  /// Kills it if it runs, and starts it again. The log goes on.
  void restart();
  /// Sends SIGTERM, and returns the exit status.
  int stop();

  /// The sum of the series of `name` whose labels hold `label`; empty if there is none.
  [[nodiscard]] std::optional<double> metric(std::string_view name,
                                             std::string_view label = "") const;
  [[nodiscard]] bool is(std::string_view state) const;
  /// Waits for a queue to be in `state`.
  [[nodiscard]] bool reaches(std::string_view state) const;
  /// Waits for `text` in the log.
  [[nodiscard]] bool logs(std::string_view text) const;
  /// Waits until it has failed `count` more times.
  [[nodiscard]] bool retries(int count = 3) const;

  [[nodiscard]] std::string log() const { return process_->output(); }
  [[nodiscard]] const ConfigFile& config() const { return config_; }
  Process& process() { return *process_; }

 private:
  ConfigFile config_;
  Environment environment_;
  Lines launcher_;
  std::unique_ptr<Process> process_;
};

}  // namespace weeklyd::test
