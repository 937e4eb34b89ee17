#include "service/monitor/channel.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <system_error>

namespace weeklyd::monitor {
namespace {

constexpr const char* kName = "control.sock";

[[noreturn]] void fail(std::string_view doing, const std::filesystem::path& state_dir) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot {} {}", doing, (state_dir / kName).string()));
}

/// Through the folder's descriptor, since an address has room for only 107 bytes of path.
int reach(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
          const Descriptor& folder) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  fmt::format_to(&address.sun_path[0], "/proc/self/fd/{}/{}", folder.get(), kName);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

Descriptor new_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

bool ready(const Descriptor& socket, short event, Duration patience) {
  pollfd wanted{.fd = socket.get(), .events = event, .revents = 0};
  return poll(&wanted, 1, static_cast<int>(std::max(patience, Duration()) / 1ms)) > 0;
}

}  // namespace

std::optional<Channel> Channel::connect(const std::filesystem::path& state_dir) {
  Descriptor socket = new_socket();
  const Descriptor folder(open(state_dir.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (folder.get() >= 0 && reach(::connect, socket, folder) == 0) return Channel(std::move(socket));
  if (errno == ENOENT || errno == ENOTDIR || errno == ECONNREFUSED) return std::nullopt;
  fail(errno == EACCES ? "reach the daemon, which takes root or its group, at"
                       : "reach the daemon at",
       state_dir);
}

bool Channel::send(std::string line) {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ready(socket_, POLLOUT, 2s)
                             ? ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL)
                             : -1;
    if (sent < 0) return false;
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::optional<std::string> Channel::receive(Duration patience, std::size_t limit) {
  const TimePoint deadline = Clock::now() + patience;
  for (;;) {
    const std::size_t end = unread_.find('\n');
    if (std::min(end, unread_.size()) > limit) {
      throw std::length_error(fmt::format("a control message may have {} bytes at most", limit));
    }
    if (end != std::string::npos) {
      std::string line = unread_.substr(0, end);
      unread_.erase(0, end + 1);
      return line;
    }
    if (closed_ || !ready(socket_, POLLIN, deadline - Clock::now())) return std::nullopt;
    std::array<char, 16384> buffer{};
    const ssize_t got = read(socket_.get(), buffer.data(), buffer.size());
    closed_ = got <= 0;
    if (got > 0) unread_.append(buffer.data(), static_cast<std::size_t>(got));
  }
}

Listener::Listener(const std::filesystem::path& state_dir) : socket_(new_socket()) {
  constexpr mode_t kFolderMode = 0750;
  constexpr mode_t kSocketMode = 0660;
  mkdir(state_dir.c_str(), kFolderMode);
  folder_ = Descriptor(open(state_dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder_.get() < 0) fail("make", state_dir);
  if (flock(folder_.get(), LOCK_EX | LOCK_NB) != 0) {
    throw std::runtime_error(fmt::format("another weeklyd uses state_dir {}", state_dir.string()));
  }
  unlinkat(folder_.get(), kName, 0);
  // Nobody can connect before listen(), so the mode is in place in time.
  if (reach(::bind, socket_, folder_) != 0 || fchmodat(folder_.get(), kName, kSocketMode, 0) != 0 ||
      listen(socket_.get(), SOMAXCONN) != 0) {
    fail("make", state_dir);
  }
}

std::optional<Channel> Listener::accept(Duration patience) {
  if (!ready(socket_, POLLIN, patience)) return std::nullopt;
  Descriptor client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (client.get() < 0) return std::nullopt;
  return Channel(std::move(client));
}

}  // namespace weeklyd::monitor
