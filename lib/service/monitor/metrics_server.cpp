#include "service/monitor/metrics_server.h"

#include <civetweb.h>
#include <fmt/core.h>

#include "service/monitor/health.h"
#include "service/monitor/metrics.h"

// prometheus-cpp writes the metrics, and civetweb, its web server, is driven directly: its Exposer
// gives a handler for /healthz no way to reach the daemon but a global.

namespace weeklyd::monitor {
namespace {

int reply(mg_connection* connection, int status, std::string_view body) {
  const bool head_only =
      std::string_view(mg_get_request_info(connection)->request_method) == "HEAD";
  const std::string response = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
      "Content-Length: {}\r\nConnection: close\r\n\r\n{}",
      status, mg_get_response_code_text(connection, status), body.size(), head_only ? "" : body);
  mg_write(connection, response.data(), response.size());
  return status;
}

}  // namespace

MetricsServer::MetricsServer(const config::Address& address, Source source)
    : source_(std::move(source)), context_(nullptr, mg_stop) {
  mg_callbacks callbacks{};
  callbacks.begin_request = [](mg_connection* connection) {
    return owner(connection).answer(connection);
  };
  callbacks.log_message = [](const mg_connection* connection, const char* message) {
    owner(connection).first_complaint_.with([message](std::string& first) {
      if (first.empty()) first = message;
    });
    return 1;
  };
  // A client that connects and says nothing holds a thread until the request time-out.
  const std::string port = address.label();
  auto options = std::to_array<const char*>({"listening_ports", port.c_str(), "num_threads", "16",
                                             "request_timeout_ms", "2000", nullptr});
  context_.reset(mg_start(&callbacks, this, options.data()));
  if (!context_) {
    throw std::runtime_error(fmt::format("cannot serve metrics: {}", first_complaint_.get()));
  }
}

MetricsServer& MetricsServer::owner(const mg_connection* connection) {
  return *static_cast<MetricsServer*>(mg_get_user_data(mg_get_context(connection)));
}

int MetricsServer::answer(mg_connection* connection) const {
  const char* uri = mg_get_request_info(connection)->local_uri;
  const std::string_view path = uri == nullptr ? "" : uri;
  if (path == "/metrics") {
    return reply(connection, 200, to_metrics(source_()));
  }
  if (path == "/healthz") {
    const auto problem = ailment(source_());
    return reply(connection, problem ? 503 : 200, problem.value_or("ok") + '\n');
  }
  return reply(connection, 404, "weeklyd serves /metrics and /healthz\n");
}

}  // namespace weeklyd::monitor
