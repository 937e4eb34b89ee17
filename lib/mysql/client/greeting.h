#pragma once

#include <functional>

namespace weeklyd::mysql {

enum class Greeting {
  OffersTls,
  OffersNoTls,
  None,  ///< The connection has failed, or the server sends an error. No login can follow.
  Late,
};

/// Looks at the first packet from the server on a TCP `socket`, and leaves it unread. `await` waits
/// until the socket can be read, and returns false if that takes too long.
Greeting peek_at_greeting(int socket, const std::function<bool()>& await);

}  // namespace weeklyd::mysql
