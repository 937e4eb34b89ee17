#include "mysql/client/greeting.h"

#include <sys/socket.h>

#include <optional>
#include <string>

namespace weeklyd::mysql {
namespace {

/// Empty if they are late. They are fewer if the connection ends first.
std::optional<std::string> peek(int socket, std::size_t bytes, const std::function<bool()>& await) {
  const auto wake_at = [socket](int count) {
    setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &count, sizeof count);
  };
  wake_at(static_cast<int>(bytes));
  const bool readable = await();
  wake_at(1);
  if (!readable) return std::nullopt;
  std::string seen(bytes, '\0');
  const ssize_t count = recv(socket, seen.data(), bytes, MSG_PEEK | MSG_DONTWAIT);
  seen.resize(count < 0 ? 0 : static_cast<std::size_t>(count));
  return seen;
}

unsigned byte_at(const std::string& bytes, std::size_t at) {
  return static_cast<unsigned char>(bytes[at]);
}

}  // namespace

Greeting peek_at_greeting(int socket, const std::function<bool()>& await) {
  // To read would take the error of a refused connection away from the library.
  sockaddr_storage peer{};
  socklen_t size = sizeof peer;
  if (getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size) != 0) return Greeting::None;

  constexpr std::size_t kHeader = 4;
  constexpr unsigned kError = 0xff;
  const auto start = peek(socket, kHeader + 3, await);
  if (!start) return Greeting::Late;
  if (start->empty()) return Greeting::None;
  // The library takes error 65535 for a progress report, and would go on to the next packet.
  if (start->size() > kHeader && byte_at(*start, kHeader) == kError)
    return start->ends_with("\xff\xff") ? Greeting::OffersNoTls : Greeting::None;
  // No true greeting is as long as 1 KiB.
  if (start->size() <= kHeader || byte_at(*start, 1) > 3 || byte_at(*start, 2) > 0)
    return Greeting::OffersNoTls;
  const auto packet =
      peek(socket, kHeader + byte_at(*start, 0) + 256UZ * byte_at(*start, 1), await);
  if (!packet) return Greeting::Late;

  // After the version come the session's number, a part of the challenge, a zero, and the flags.
  constexpr std::size_t kToSecondFlagByte = 1 + 4 + 8 + 1 + 1;
  constexpr unsigned kTlsFlag = 0x08;
  const std::size_t version_end = packet->find('\0', kHeader + 1);
  const bool offered = version_end != std::string::npos &&
                       version_end + kToSecondFlagByte < packet->size() &&
                       (byte_at(*packet, version_end + kToSecondFlagByte) & kTlsFlag) != 0;
  return offered ? Greeting::OffersTls : Greeting::OffersNoTls;
}

}  // namespace weeklyd::mysql
