#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/clock.h"
#include "core/system.h"

/// Files, ports and processes for tests. Everything is on this machine, and cleans up after itself.
namespace weeklyd::test {

namespace fs = std::filesystem;

/// Polls until `condition` holds. The limit only keeps a failing test from hanging.
bool eventually(const std::function<bool()>& condition, Duration limit = 120s);

std::string read_file(const fs::path& file);
void write_file(const fs::path& file, std::string_view bytes);
fs::path source_path(std::string_view relative);
std::size_t occurrences(std::string_view text, std::string_view part);
std::string replaced(std::string text, std::string_view part, std::string_view with);

class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  fs::path operator/(std::string_view name) const { return path_ / name; }
  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// A loopback port that no other test takes, even while its server is down.
class Port {
 public:
  Port();
  [[nodiscard]] int number() const { return number_; }

 private:
  Descriptor claim_;
  int number_ = 0;
};

/// Both give an invalid descriptor on failure.
Descriptor listen_on(int port);
Descriptor connect_to(int port, const std::string& host = "127.0.0.1");

/// Sends `request`, and reads until the other end closes.
std::string converse(int port, std::string_view request);

struct HttpReply {
  int status = 0;  ///< 0 if nothing answered.
  std::string body;
};
HttpReply http_get(int port, std::string_view path);

using Environment = std::map<std::string, std::string>;

/// A child whose output goes to a file. It is killed with this object, or with this process.
class Process {
 public:
  Process(const std::vector<std::string>& command, fs::path output,
          const Environment& environment = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void signal(int number) const;
  /// SIGSTOP; returns once it has stopped.
  void freeze() const;
  bool running();
  /// Its exit status, or 128 plus the signal that ended it.
  int wait();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] std::string output() const { return read_file(output_); }
  [[nodiscard]] std::size_t peak_memory() const;

 private:
  void reap(int options);

  fs::path output_;
  pid_t pid_;
  std::optional<int> status_;
};

struct Outcome {
  int status;
  std::string output;  ///< Standard output and error.
};
Outcome execute(const std::vector<std::string>& command, const Environment& environment = {});

}  // namespace weeklyd::test
