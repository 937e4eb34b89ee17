#include "service/http_server.h"

#include <fmt/chrono.h>
#include <sys/resource.h>

#include <utility>  // Boost 1.74 forgets it.
//
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include <thread>

#include "core/threads.h"

namespace weeklyd::service {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::beast::error_code;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;

std::string_view view(boost::beast::string_view text) { return {text.data(), text.size()}; }

/// One client. It lives for as long as something is pending for it.
class Session : public std::enable_shared_from_this<Session>, boost::noncopyable {
 public:
  Session(Socket socket, const HttpServer::Handler& handler, Traffic& traffic)
      : stream_(std::move(socket)), handler_(handler), traffic_(traffic) {
    ++traffic_.connections;
  }
  ~Session() { --traffic_.connections; }

  void read() {
    parser_.emplace();
    parser_->header_limit(HttpServer::kLongestHeader);
    parser_->body_limit(HttpServer::kLongestBody);
    stream_.expires_after(HttpServer::kIdleTime);
    http::async_read_header(
        stream_, buffer_, *parser_,
        [self = shared_from_this()](error_code error, std::size_t) { self->after_header(error); });
  }

  /// Answers, and closes.
  void refuse(Response response) {
    response_.keep_alive(false);
    write(std::move(response), false);
  }

 private:
  void after_header(error_code error) {
    if (error || parser_->is_done()) return handle(error);
    const auto& request = parser_->get();
    if (request.version() < 11 ||
        !boost::beast::iequals(request[http::field::expect], "100-continue"))
      return read_body();
    static constexpr std::string_view kGoOn = "HTTP/1.1 100 Continue\r\n\r\n";
    asio::async_write(stream_, asio::buffer(kGoOn.data(), kGoOn.size()),
                      [self = shared_from_this()](error_code failure, std::size_t) {
                        if (!failure) self->read_body();
                      });
  }

  void read_body() {
    http::async_read(
        stream_, buffer_, *parser_,
        [self = shared_from_this()](error_code error, std::size_t) { self->handle(error); });
  }

  void handle(error_code error) {
    if (error == http::error::header_limit) return refuse({431, "the header is too long\n"});
    // Beast 1.74 lets a body through if it came with its header.
    if (error == http::error::body_limit ||
        parser_->get().body().size() > HttpServer::kLongestBody) {
      return refuse({413, "the body is too long\n"});
    }
    if (error && error != http::error::end_of_stream &&
        error.category() == error_code(http::error::bad_method).category()) {
      return refuse({400, "this is not HTTP\n"});
    }
    if (error) return;
    const auto& request = parser_->get();
    response_.version(request.version());
    response_.keep_alive(request.keep_alive());
    const std::string_view target = view(request.target());
    const std::string_view path = target.substr(0, target.find('?'));
    handler_({view(request.method_string()), path,
              target.substr(std::min(path.size() + 1, target.size())), request.body(), traffic_},
             [self = shared_from_this(),
              head = request.method() == http::verb::head](Response response) mutable {
               // The session is moved along, so that it can only end on its own thread.
               const Executor executor = self->stream_.get_executor();
               asio::post(executor,
                          [self = std::move(self), head, response = std::move(response)]() mutable {
                            self->write(std::move(response), head);
                          });
             });
  }

  void write(Response response, bool head_only) {
    ++traffic_.responses[response.status];
    response_.result(response.status);
    response_.set(http::field::content_type, response.type);
    response_.set(http::field::cache_control, "no-store");
    response_.set(http::field::date,
                  fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(std::time(nullptr))));
    response_.erase(http::field::allow);
    if (response.allow != nullptr) response_.set(http::field::allow, response.allow);
    response_.content_length(response.body.size());
    response_.body() = head_only ? "" : std::move(response.body);
    stream_.expires_after(HttpServer::kIdleTime);
    http::async_write(stream_, response_,
                      [self = shared_from_this()](error_code error, std::size_t) {
                        self->response_.body() = std::string();
                        if (!error && self->response_.keep_alive()) self->read();
                      });
  }

  boost::beast::basic_stream<asio::ip::tcp, Executor> stream_;
  const HttpServer::Handler& handler_;
  Traffic& traffic_;
  boost::beast::flat_buffer buffer_{2 * HttpServer::kLongestHeader};
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
};

/// Raises the limit on open files as far as it goes, and leaves some for the databases and the log.
std::size_t connection_limit(std::size_t wanted) {
  constexpr rlim_t kSpare = 32;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  const rlimit most{files.rlim_max, files.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &most) == 0) files = most;
  return std::min<rlim_t>(wanted, std::max(files.rlim_cur, 2 * kSpare) - kSpare);
}

}  // namespace

class HttpServer::Loop : boost::noncopyable {
 public:
  Loop(const config::Address& address, std::size_t most_connections, Handler handler)
      : limit_(connection_limit(most_connections)),
        handler_(std::move(handler)),
        acceptor_(io_.get_executor(), {asio::ip::make_address(address.host), address.port}) {
    accept();
    beat();
    thread_ = std::jthread([this] { io_.run(); });
  }
  ~Loop() { io_.stop(); }

  [[nodiscard]] bool alive() const { return heartbeat_.alive(); }

 private:
  void accept() {
    acceptor_.async_accept([this](error_code error, Socket socket) {
      if (error) {
        std::this_thread::sleep_for(1ms);  // Out of files, most likely.
      } else {
        std::ignore = socket.set_option(asio::ip::tcp::no_delay(true), error);
        const auto session = std::make_shared<Session>(std::move(socket), handler_, traffic_);
        traffic_.connections > limit_ ? session->refuse({503, "too many connections\n"})
                                      : session->read();
      }
      accept();
    });
  }

  void beat() {
    heartbeat_.beat();
    timer_.expires_after(1s);
    timer_.async_wait([this](error_code) { beat(); });
  }

  std::size_t limit_;
  Heartbeat heartbeat_{0s};
  Handler handler_;
  Traffic traffic_;
  asio::io_context io_{1};
  asio::basic_socket_acceptor<asio::ip::tcp, Executor> acceptor_;
  asio::steady_timer timer_{io_};
  std::jthread thread_;
};

HttpServer::HttpServer(const config::Address& address, std::size_t most_connections,
                       Handler handler) {
  try {
    loop_ = std::make_unique<Loop>(address, most_connections, std::move(handler));
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot listen at {}: {}", address.label(), error.code().message()));
  }
}

HttpServer::~HttpServer() = default;

bool HttpServer::alive() const { return loop_->alive(); }

}  // namespace weeklyd::service
