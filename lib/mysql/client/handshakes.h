#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>

#include "config/config.h"
#include "core/error.h"
#include "core/threads.h"

namespace weeklyd::mysql {

/// The pauses between handshakes that a server holds against the client's host: from seconds up to
/// three hours, which makes fewer than 50 in three days.
Duration handshake_pause(unsigned failures);

/// Limits the handshakes with one host that fail or are abandoned. After 100 of those in a row, a
/// server bans the client's whole machine. Thread-safe.
class HandshakeLimit {
 public:
  struct Caller {
    const config::Server& server;
    std::function<void()> on_wait;  ///< Called while it waits for its turn.
    bool patient;                   ///< It can wait for a silent host for as long as that takes.
  };
  /// Connects, and gives a host that has accepted the connection so long to answer.
  using Handshake = std::function<void(Duration patience)>;

  /// Runs `handshake`; or throws the last one's Error, if the next is not due.
  void run(const Caller& caller, const Handshake& handshake);

  /// Whether the last one failed in one of those ways.
  [[nodiscard]] bool failing() const { return state_.get().failure.has_value(); }
  /// Makes the next one due now.
  void allow_next();
  /// When that was last called. A patient caller gives up a handshake that began earlier.
  [[nodiscard]] TimePoint allowed_at() const { return allowed_at_; }

 private:
  struct State {
    std::optional<Error> failure{};
    unsigned failures = 0;  ///< Since the last success.
    TimePoint next_try{};
    std::filesystem::file_time_type files_time{};  ///< Of the CA file, at the last try.
    unsigned running = 0;
    bool succeeded = false;  ///< The last one did.
  };

  Duration await_turn(const Caller& caller);
  static void note_failure(State& state, const Error& error);

  Guarded<State> state_;
  std::atomic<TimePoint> allowed_at_{};
};

/// One HandshakeLimit for each host, however many servers of a configuration name it. Thread-safe.
class HandshakeLimits {
 public:
  std::shared_ptr<HandshakeLimit> of(const config::Server& server, const config::Address& address);
  void allow_next();

 private:
  Guarded<std::map<std::string, std::shared_ptr<HandshakeLimit>>> limits_;
};

}  // namespace weeklyd::mysql
