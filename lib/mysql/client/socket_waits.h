#pragma once

#include <boost/core/noncopyable.hpp>
#include <exception>
#include <functional>

namespace weeklyd::mysql {

/// While it exists, the client library waits for its sockets on this thread by calling `wait`. So
/// the caller stays in control in a handshake and in the middle of a reply, also under TLS.
class SocketWaits : boost::noncopyable {
 public:
  /// Returns whether the socket is ready; if not, the library's call fails. It may throw.
  using Wait = std::function<bool(int socket, bool to_read)>;

  explicit SocketWaits(Wait wait);
  ~SocketWaits();

  /// Throws what `wait` threw, which could not pass through the library.
  void rethrow() const;

  /// For MARIADB_OPT_IO_WAIT.
  static int callback(int socket, char to_read, int timeout);

 private:
  Wait wait_;
  SocketWaits* outer_;
  std::exception_ptr thrown_;
};

}  // namespace weeklyd::mysql
