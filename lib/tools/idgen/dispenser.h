#pragma once

#include <condition_variable>
#include <thread>
#include <variant>

#include "core/threads.h"
#include "service/http_server.h"
#include "tools/idgen/pot.h"

namespace weeklyd::idgen {

/// Takes IDs from the pot on a thread of its own. Requests that arrive during one update share the
/// next. Nothing is reserved ahead: each request gets IDs from an update that began after it came.
/// Thread-safe.
class Dispenser {
 public:
  /// The first of the IDs asked for, or why there are none.
  using Answer = std::variant<std::uint64_t, Error>;
  /// Called once, on the dispenser's thread, within about two seconds.
  using Reply = std::function<void(const Answer&)>;

  struct Status {
    std::uint64_t ids = 0;
    std::uint64_t updates = 0;
    std::optional<bool> server_up{};
    std::string problem{};  ///< Empty while IDs can be had.
  };

  explicit Dispenser(config::Idgen config);

  void ask(std::uint64_t count, Reply reply);

  [[nodiscard]] Status status() const { return status_.get(); }
  [[nodiscard]] bool alive() const { return heartbeat_.alive(); }
  [[nodiscard]] const std::string& server_name() const { return config_.table.server.name; }

 private:
  struct Request {
    std::uint64_t count;
    Reply reply;
  };
  using Requests = std::vector<Request>;

  void run(const std::stop_token& stop);
  /// Answers `batch_`, or just tests the pot if that is empty.
  void serve(const std::stop_token& stop);
  /// Answers all of `requests`, or none.
  std::optional<Error> attempt(std::span<Request> requests, const std::stop_token& stop);
  void take_for(std::span<Request> requests);
  /// Runs while the server is awaited, and refuses those who have waited long enough.
  void on_wait(const std::stop_token& stop);
  void refuse(std::span<Request> requests, const Error& why);

  config::Idgen config_;
  Heartbeat heartbeat_;
  Guarded<Status> status_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  Requests waiting_;  ///< Under `mutex_`. The rest is the thread's own.
  Requests batch_;
  TimePoint batch_began_;
  std::shared_ptr<mysql::HandshakeLimit> limit_ = std::make_shared<mysql::HandshakeLimit>();
  std::optional<Pot> pot_;
  std::jthread thread_;
};

/// Answers /id, /metrics and /healthz.
void answer(Dispenser& dispenser, const service::Request& request,
            service::HttpServer::Respond respond);

}  // namespace weeklyd::idgen
