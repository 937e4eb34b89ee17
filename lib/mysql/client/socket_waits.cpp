#include "mysql/client/socket_waits.h"

#include <cerrno>
#include <utility>

namespace weeklyd::mysql {
namespace {

/// The library's callback carries no pointer of ours.
SocketWaits*& innermost() {
  thread_local SocketWaits* waits = nullptr;  // NOLINT(*-avoid-non-const-global-variables)
  return waits;
}

}  // namespace

SocketWaits::SocketWaits(Wait wait)
    : wait_(std::move(wait)), outer_(std::exchange(innermost(), this)) {}

SocketWaits::~SocketWaits() { innermost() = outer_; }

void SocketWaits::rethrow() const {
  if (thrown_) std::rethrow_exception(thrown_);
}

int SocketWaits::callback(int socket, char to_read, int /*timeout*/) {
  SocketWaits* waits = innermost();
  try {
    if (waits != nullptr && !waits->thrown_ && waits->wait_(socket, to_read != 0)) return 1;
  } catch (...) {
    waits->thrown_ = std::current_exception();
  }
  errno = ETIMEDOUT;
  return 0;
}

}  // namespace weeklyd::mysql
