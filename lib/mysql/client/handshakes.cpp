#include "mysql/client/handshakes.h"

#include <fmt/core.h>

#include <cmath>
#include <thread>
#include <utility>

#include "core/units.h"

namespace weeklyd::mysql {
namespace {

/// If a host that was well goes wrong, this many handshakes can fail before that is known.
constexpr unsigned kMostAtOnce = 4;

/// When the last of the server's TLS files changed.
std::filesystem::file_time_type time_of_files(const config::Server& server) {
  std::error_code absent;
  const auto time = [&](const std::string& file) {
    return std::filesystem::last_write_time(file, absent);
  };
  return std::max({time(server.tls_ca), time(server.tls_cert), time(server.tls_key)});
}

}  // namespace

Duration handshake_pause(unsigned failures) {
  return from_seconds(std::min(2 * std::pow(1.5, failures), to_seconds(3h)));
}

void HandshakeLimit::run(const Caller& caller, const Handshake& handshake) {
  const Duration patience = await_turn(caller);
  try {
    handshake(patience);
  } catch (const Error& error) {
    throw state_.with([&](State& state) {
      --state.running;
      note_failure(state, error);
      return state.failure.value_or(error);
    });
  } catch (...) {
    state_.with([](State& state) { --state.running; });
    throw;
  }
  state_.with([](State& state) { state = {.running = state.running - 1, .succeeded = true}; });
}

Duration HandshakeLimit::await_turn(const Caller& caller) {
  const config::Server& server = caller.server;
  const auto files_time = time_of_files(server);
  for (const TimePoint start = Clock::now();; std::this_thread::sleep_for(5ms)) {
    const auto patience = state_.with([&](State& state) -> std::optional<Duration> {
      // A patient caller spends the pause in the handshake, and so is there when the host wakes.
      if (state.failure && !(caller.patient && state.failure->origin().timed_out)) {
        const bool due = Clock::now() >= state.next_try || files_time != state.files_time;
        if (!due || state.running > 0) throw *state.failure;
      }
      if (state.running >= (state.succeeded ? kMostAtOnce : 1)) return std::nullopt;
      ++state.running;
      state.files_time = files_time;
      constexpr unsigned kHeadStart = 4;
      return std::max<Duration>(server.timeout,
                                caller.patient ? handshake_pause(state.failures + kHeadStart) : 0s);
    });
    if (patience) return *patience;
    if (!caller.patient && Clock::now() - start > 2 * server.timeout) {
      throw Error(ErrorClass::Connection, fmt::format("server {} lets nobody in", server.name),
                  {.server = server.name, .code = code::kConnectionLost});
    }
    if (caller.on_wait) caller.on_wait();
  }
}

void HandshakeLimit::note_failure(State& state, const Error& error) {
  state.succeeded = false;
  state.failure = error;
  if (error.code() == code::kTlsFailed) {
    const Duration pause = handshake_pause(state.failures++);
    state.next_try = Clock::now() + pause;
    const auto at =
        std::chrono::ceil<std::chrono::seconds>(std::chrono::system_clock::now() + pause);
    state.failure = error.with_detail(fmt::format(
        "the next try is at {}, or after a reload or a change to a TLS file", format_time(at)));
  } else if (error.origin().timed_out) {
    // A host that never accepted the connection knows nothing of it.
    const bool abandoned = error.code() == code::kConnectionLost;
    state.next_try = Clock::now() + handshake_pause(abandoned ? state.failures++ : 0);
  } else {
    state.failure.reset();
  }
}

void HandshakeLimit::allow_next() {
  allowed_at_ = Clock::now();
  state_.with([](State& state) { state.next_try = {}; });
}

std::shared_ptr<HandshakeLimit> HandshakeLimits::of(const config::Server& server,
                                                    const config::Address& address) {
  // A host that fails under one CA may pass under another.
  const std::string key =
      fmt::format("{} {} {} {}", address.label(), std::to_underlying(address.tls), server.tls_ca,
                  server.tls_cert);
  return limits_.with([&](auto& limits) {
    return limits.try_emplace(key, std::make_shared<HandshakeLimit>()).first->second;
  });
}

void HandshakeLimits::allow_next() {
  for (const auto& [host, limit] : limits_.get()) limit->allow_next();
}

}  // namespace weeklyd::mysql
