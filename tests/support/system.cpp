#include "support/system.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

namespace weeklyd::test {

bool eventually(const std::function<bool()>& condition, Duration limit) {
  const TimePoint deadline = Clock::now() + limit;
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(15ms);
  }
  return true;
}

std::string read_file(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

void write_file(const fs::path& file, std::string_view bytes) {
  std::ofstream(file, std::ios::binary) << bytes;
}

fs::path source_path(std::string_view relative) { return fs::path(WEEKLYD_SOURCE_DIR) / relative; }

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

std::string replaced(std::string text, std::string_view part, std::string_view with) {
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + with.size())) {
    text.replace(at, part.size(), with);
  }
  return text;
}

TempDir::TempDir() {
  std::string pattern = fs::temp_directory_path() / "weeklyd-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Port::Port() : claim_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  // Below the range that outgoing connections draw from. The claim is an abstract socket's name.
  std::random_device random;
  for (;;) {
    number_ = std::uniform_int_distribution(20000, 32000)(random);
    if (listen_on(number_).get() < 0) continue;
    sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
    fmt::format_to(&name.sun_path[1], "weeklyd-test-port-{}", number_);
    if (bind(claim_.get(), reinterpret_cast<sockaddr*>(&name), sizeof name) == 0) return;
  }
}

Descriptor listen_on(int port) {
  Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(listener.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  const bool listening =
      bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0 &&
      listen(listener.get(), 128) == 0;
  return listening ? std::move(listener) : Descriptor();
}

Descriptor connect_to(int port, const std::string& host) {
  addrinfo wanted{};
  wanted.ai_family = AF_INET;
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) != 0)
    return Descriptor();
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);
  Descriptor stream(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(stream.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return connect(stream.get(), address->ai_addr, address->ai_addrlen) == 0 ? std::move(stream)
                                                                           : Descriptor();
}

std::string converse(int port, std::string_view request) {
  const Descriptor stream = connect_to(port);
  send(stream.get(), request.data(), request.size(), MSG_NOSIGNAL);
  std::string response;
  std::array<char, 16384> buffer{};
  for (ssize_t got = 0; (got = read(stream.get(), buffer.data(), buffer.size())) > 0;) {
    response.append(buffer.data(), static_cast<std::size_t>(got));
  }
  return response;
}

HttpReply http_get(int port, std::string_view path) {
  const std::string response =
      converse(port, fmt::format("GET {} HTTP/1.0\r\nHost: localhost\r\n\r\n", path));
  const std::size_t body = response.find("\r\n\r\n");
  if (body == std::string::npos) return {};
  return {std::stoi(response.substr(response.find(' '))), response.substr(body + 4)};
}

Process::Process(const std::vector<std::string>& command, fs::path output,
                 const Environment& environment)
    : output_(std::move(output)) {
  std::vector<std::string> words = {"env"};
  for (const auto& [name, value] : environment) words.push_back(fmt::format("{}={}", name, value));
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  const Descriptor in(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const Descriptor out(open(output_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));

  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(in.get(), STDIN_FILENO);
  dup2(out.get(), STDOUT_FILENO);
  dup2(out.get(), STDERR_FILENO);
  execv("/usr/bin/env", argv.data());
  _exit(127);
}

Process::~Process() {
  signal(SIGKILL);
  reap(0);
}

void Process::signal(int number) const {
  if (!status_) kill(pid_, number);
}

void Process::freeze() const {
  signal(SIGSTOP);
  siginfo_t stopped{};
  waitid(P_PID, static_cast<id_t>(pid_), &stopped, WSTOPPED | WEXITED | WNOWAIT);
}

void Process::reap(int options) {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, options) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
}

bool Process::running() {
  reap(WNOHANG);
  return !status_;
}

int Process::wait() {
  reap(0);
  return status_.value_or(-1);
}

std::size_t Process::peak_memory() const {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid_));
  const std::size_t line = status.find("VmHWM:");  // A process that has just ended has none.
  return line == std::string::npos ? 0 : std::stoul(status.substr(line + 6)) * 1024;
}

Outcome execute(const std::vector<std::string>& command, const Environment& environment) {
  const TempDir folder;
  Process process(command, folder / "output", environment);
  const int status = process.wait();
  return {status, process.output()};
}

}  // namespace weeklyd::test
