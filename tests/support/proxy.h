#pragma once

#include <atomic>
#include <list>
#include <set>
#include <thread>

#include "core/threads.h"
#include "support/sql.h"
#include "support/system.h"

namespace weeklyd::test {

/// A request that is a COMMIT and nothing else, with its packet's header.
inline const std::string kCommit(
    "\x07\0\0\0\x03"
    "COMMIT",
    11);

/// A loopback relay in front of a server, which can break connections at a chosen statement.
class Proxy {
 public:
  enum class Fault {
    Cut,        ///< The statement never arrives.
    DropReply,  ///< The server runs it; the client never hears.
    Stall,      ///< It waits in the proxy until release().
    Freeze,     ///< It waits until the client has given up, and then the server runs it late.
    /// The reply stops after `kPartOfReply` bytes, until release().
    StallReply,
  };

  static constexpr std::size_t kPartOfReply = 5'500'000;

  /// Everything that a client sends is `delay` late.
  explicit Proxy(Login server, Duration delay = {});
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  /// The server's login, through this proxy.
  [[nodiscard]] Login login() const;

  /// Applies `fault` once, to the request that holds `text` after `skip` such have passed.
  void at(std::string text, Fault fault, int skip = 0);
  /// The same, for the next request of one of the kinds().
  void at_kind(std::string kind, Fault fault);
  /// Whether that has happened.
  [[nodiscard]] bool fired() const { return !rule_.get().has_value(); }
  void release() { stalled_ = false; }
  /// Ends a Stall as a Cut.
  void cut_stalled() {
    cut_ = true;
    release();
  }

  /// From now on, each request that holds `text` is `delay` late.
  void slow_down(std::string text, Duration delay) { slow_.set({std::move(text), delay}); }
  /// Later connections go to `server`; those that are open stay where they are.
  void lead_to(Login server) { server_.set(std::move(server)); }
  /// How many it has accepted.
  [[nodiscard]] int connections() const { return connections_; }

  /// While frozen, nothing moves. While down, every connection is closed.
  void freeze(bool frozen) { frozen_ = frozen; }
  void take_down(bool down) { down_ = down; }

  /// Starts to keep all that clients send, for requests().
  void record() { requests_.set(Lines()); }
  [[nodiscard]] std::string requests() const;
  /// The queries among them, each by its start, without its numbers and strings.
  [[nodiscard]] std::set<std::string> kinds() const;

 private:
  struct Rule {
    std::string text;
    Fault fault;
    int skip;
    bool by_kind = false;
  };

  void accept_clients(const std::stop_token& stop);
  void relay(const Descriptor& client, const std::stop_token& stop);
  /// Returns whether the connection goes on. It may set how much of the reply is to pass.
  bool forward_request(std::string_view bytes, const Descriptor& client, const Descriptor& server,
                       std::size_t& reply_left, const std::stop_token& stop);

  Guarded<Login> server_;
  Duration delay_;
  Port port_;
  Descriptor listener_;
  Guarded<std::optional<Rule>> rule_;
  Guarded<std::optional<Lines>> requests_;
  Guarded<std::pair<std::string, Duration>> slow_;
  std::atomic<int> connections_ = 0;
  std::atomic<bool> stalled_ = false;
  std::atomic<bool> cut_ = false;
  std::atomic<bool> frozen_ = false;
  std::atomic<bool> down_ = false;
  std::jthread acceptor_;
};

}  // namespace weeklyd::test
