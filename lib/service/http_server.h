#pragma once

#include <boost/core/noncopyable.hpp>
#include <memory>

#include <functional>
#include <map>

#include "config/config.h"

namespace weeklyd::service {

struct Response {
  unsigned status;
  std::string body;
  const char* type = "text/plain; charset=utf-8";
  const char* allow = nullptr;  ///< The methods, for status 405.
};

struct Traffic {
  std::size_t connections = 0;
  std::map<unsigned, std::uint64_t> responses = {{200, 0}, {503, 0}};  ///< By status.
};

/// Valid during the call of a handler.
struct Request {
  std::string_view method;
  std::string_view path;
  std::string_view query;
  std::string_view body;
  const Traffic& traffic;
};

/// Speaks HTTP, on one thread of its own, while it exists.
class HttpServer : boost::noncopyable {
 public:
  /// To be called once, from any thread, and before the server is destroyed.
  using Respond = std::function<void(Response)>;
  /// It must not wait for a server.
  using Handler = std::function<void(const Request&, Respond)>;

  static constexpr std::uint32_t kLongestHeader = 8192;
  static constexpr std::size_t kLongestBody = 1024;
  static constexpr auto kIdleTime = 30s;

  /// Throws std::runtime_error, with the cause, if it cannot listen at `address`.
  HttpServer(const config::Address& address, std::size_t most_connections, Handler handler);
  ~HttpServer();

  /// Whether its thread is making its rounds.
  [[nodiscard]] bool alive() const;

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace weeklyd::service
