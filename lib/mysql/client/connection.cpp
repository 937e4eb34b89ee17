#include "mysql/client/connection.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <mysql.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "core/units.h"
#include "mysql/client/certificate.h"
#include "mysql/client/greeting.h"
#include "mysql/client/socket_waits.h"

namespace weeklyd::mysql {
namespace {

constexpr auto kCallbackInterval = 100ms;
constexpr auto kPingInterval = 500ms;

using ResultSet = std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)>;

template <typename T>
void set_option(MYSQL* mysql, mysql_option option, T value) {
  mysql_options(mysql, option, &value);
}

unsigned whole(std::chrono::seconds seconds) { return static_cast<unsigned>(seconds.count()); }

std::string type_holding(const MYSQL_FIELD& field) {
  const unsigned digits = std::min(field.decimals, 6U);
  switch (field.type) {
    case MYSQL_TYPE_NULL:
      return "";
    case MYSQL_TYPE_BIT:
      return "bit(64)";
    case MYSQL_TYPE_JSON:
      return "json";
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      return "double";
    case MYSQL_TYPE_NEWDECIMAL:
      return "decimal(65," + std::to_string(field.decimals) + ')';
    case MYSQL_TYPE_DATE:
      return "date";
    case MYSQL_TYPE_TIME:
      return "time(" + std::to_string(digits) + ')';
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      return "datetime(" + std::to_string(digits) + ')';
    default:
      break;
  }
  constexpr unsigned kBinary = 63;
  if (IS_NUM(field.type)) return (field.flags & UNSIGNED_FLAG) != 0 ? "bigint unsigned" : "bigint";
  return field.charsetnr == kBinary ? "longblob" : "longtext";
}

void describe_columns(MYSQL_RES* set, Result& result) {
  for (const MYSQL_FIELD& field : std::span(mysql_fetch_fields(set), mysql_num_fields(set))) {
    constexpr unsigned kCounter = AUTO_INCREMENT_FLAG | PRI_KEY_FLAG;
    if ((field.flags & kCounter) == kCounter) result.counter = result.names.size();
    result.names.emplace_back(field.name);
    result.types.push_back(type_holding(field));
    result.shape += fmt::format("{} {} {} {} {} {},", field.name, static_cast<int>(field.type),
                                field.length, field.decimals, field.charsetnr,
                                field.flags & (NOT_NULL_FLAG | UNSIGNED_FLAG | ZEROFILL_FLAG));
  }
}

void fetch_rows(MYSQL_RES* set, const Connection::RowSink& sink) {
  std::vector<Value> values(mysql_num_fields(set));
  while (MYSQL_ROW row = mysql_fetch_row(set)) {
    const unsigned long* lengths = mysql_fetch_lengths(set);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = row[i] == nullptr ? Value() : std::string_view(row[i], lengths[i]);
    }
    sink(values);
  }
}

void prepare_socket(int socket) {
  // Under TLS the library would block in its reads, and never ask us to wait.
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
  // A long wait must end if another machine has taken over the address.
  const auto set = [socket](int level, int name, int value) {
    setsockopt(socket, level, name, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 5);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 120);
}

}  // namespace

Connection::Connection(const config::Server& server, const config::Address& address,
                       Options options)
    : server_name_(server.name),
      address_(address),
      timeout_(server.timeout),
      on_wait_(std::move(options.on_wait)),
      mysql_(mysql_init(nullptr), mysql_close) {
  if (!mysql_) throw std::bad_alloc();
  set_options(server);
  const auto handshake = [&](Duration patience) {
    shake_hands(server, options.accept_timeout.value_or(timeout_), patience);
  };
  options.limit ? options.limit->run({server, on_wait_, options.patient}, handshake)
                : handshake(timeout_);
  start_session();
}

Connection::~Connection() {
  on_wait_ = nullptr;
  if (phase_ == Phase::Pinged && readable()) finish_ping();
  if (phase_ != Phase::Ready && phase_ != Phase::Pinged) hang_up();
}

void Connection::set_options(const config::Server& server) {
  MYSQL* mysql = mysql_.get();
  // Without this, host "localhost" would mean the default socket, whatever the port.
  set_option<unsigned>(mysql, MYSQL_OPT_PROTOCOL,
                       address_.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
  // await() keeps the time-outs. This one is for a Unix socket whose backlog is full.
  set_option(mysql, MYSQL_OPT_CONNECT_TIMEOUT, whole(1s));
  mysql_optionsv(mysql, MARIADB_OPT_IO_WAIT, &SocketWaits::callback);
  set_option<unsigned>(mysql, MYSQL_OPT_LOCAL_INFILE, 0);
  set_option<my_bool>(mysql, MYSQL_OPT_RECONNECT, 0);
  // Names need no more, MySQL 5.1 knows no utf8mb4, and values carry their own character set.
  mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8");
  set_option<my_bool>(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT,
                      address_.tls == config::Tls::Verify ? 1 : 0);
  if (address_.tls == config::Tls::Off) return;
  set_option<my_bool>(mysql, MYSQL_OPT_SSL_ENFORCE, 1);
  const auto set_file = [mysql](mysql_option option, const std::string& file) {
    if (!file.empty()) mysql_options(mysql, option, file.c_str());
  };
  if (address_.tls != config::Tls::Encrypt) set_file(MYSQL_OPT_SSL_CA, server.tls_ca);
  set_file(MYSQL_OPT_SSL_CERT, server.tls_cert);
  set_file(MYSQL_OPT_SSL_KEY, server.tls_key);
}

void Connection::shake_hands(const config::Server& server, Duration accept_timeout,
                             Duration patience) {
  MYSQL* mysql = mysql_.get();
  bool accepted = false;
  // Unless it is to verify the name, the library would log in to a server with no TLS in plain
  // text. It waits once for the connection before it reads anything, and that is when we look.
  const bool may_fall_back =
      address_.tls == config::Tls::Encrypt || address_.tls == config::Tls::VerifyCa;
  Greeting greeting = Greeting::None;
  const SocketWaits waits([&](int socket, bool to_read) {
    prepare_socket(socket);
    accepted = accepted || to_read;
    if (!await(socket, to_read ? POLLIN : POLLOUT, accepted ? patience : accept_timeout))
      return false;
    if (!may_fall_back || greeting == Greeting::OffersTls) return true;
    greeting = peek_at_greeting(socket, [&] { return await(socket, POLLIN, patience); });
    accepted = accepted || greeting != Greeting::None;
    return greeting == Greeting::OffersTls || greeting == Greeting::None;
  });
  const CertificateCheck certificate(mysql, address_);
  const bool by_socket = !address_.socket.empty();
  if (mysql_real_connect(mysql, by_socket ? "localhost" : address_.host.c_str(),
                         server.user.c_str(), server.password.c_str(), server.database.c_str(),
                         address_.port, by_socket ? address_.socket.c_str() : nullptr,
                         CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS) == nullptr) {
    waits.rethrow();
    if (timed_out_ && accepted) fail();
    if (const std::string& refusal = certificate.refusal(); !refusal.empty())
      fail(ErrorClass::Connection, code::kTlsFailed, "TLS/SSL error: " + refusal, refusal);
    constexpr std::string_view kNoTls = "TLS is required, but the server does not support it";
    if (greeting == Greeting::OffersNoTls)
      fail(ErrorClass::Connection, code::kTlsFailed, kNoTls, kNoTls);
    const unsigned code = mysql_errno(mysql);
    std::string_view message = mysql_error(mysql);
    constexpr std::string_view kInProgress = " (115)";  // The library's errno, whatever the cause.
    if (message.ends_with(kInProgress)) message.remove_suffix(kInProgress.size());
    // In TLS 1.3 a server refuses a certificate after the handshake, and its alert may be lost.
    constexpr std::string_view kHungUp = "the server hung up on the client's certificate";
    if (code == code::kConnectionLost && !server.tls_cert.empty() && message.contains(" auth"))
      fail(ErrorClass::Connection, code::kTlsFailed, kHungUp, kHungUp);
    fail(classify(code, flavour_), code, message, message);
  }
  invariant(address_.tls == config::Tls::Off || mysql_get_ssl_cipher(mysql) != nullptr,
            "a session that is to have TLS has it");
  prepare_socket(mysql_get_socket(mysql));
  flavour_ = mariadb_connection(mysql) != 0 ? Flavour::MariaDb : Flavour::MySql;
}

void Connection::start_session() {
  // A server reads a statement far faster as bytes than as UTF-8, and names still count as UTF-8.
  // Lock waits end well before our own time-out, so that they are not taken for a dead server.
  const Record server = row(fmt::format(
      "SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION', "
      "character_set_client = binary, character_set_connection = utf8, character_set_results = "
      "NULL, time_zone = '+00:00', autocommit = 1, completion_type = 0, unique_checks = 1, "
      "foreign_key_checks = 1, sql_safe_updates = 0, sql_big_selects = 1, sql_select_limit = "
      "18446744073709551615, sql_quote_show_create = 1, wait_timeout = {0}, net_read_timeout = "
      "{0}, net_write_timeout = {0} /*!50503 , lock_wait_timeout = {1}, innodb_lock_wait_timeout = "
      "{1} */ /*!50708 , max_execution_time = 0 */ /*M!100318 , max_statement_time = 0, "
      "in_predicate_conversion_threshold = 0 */;SELECT @@max_allowed_packet, @@hostname, @@port, "
      "@@datadir, DATABASE()",
      whole(std::max<std::chrono::seconds>(timeout_, 2s)),
      whole(std::clamp<std::chrono::seconds>(timeout_ / 3, 1s, 5s))));
  constexpr std::size_t kFraming = 16;
  statement_limit_ = server.number() - kFraming;
  place_ =
      fmt::format("{}:{} {} {}", server.text(1), server.text(2), server.text(3), server.text(4));
}

std::vector<Result> Connection::run(std::string_view sql, const RowSink& sink, std::size_t sunk) {
  const TimePoint start = Clock::now();
  send(sql);
  std::vector<Result> results = receive(sink, sunk);
  round_trip_ = std::min<Duration>(round_trip_, Clock::now() - start);
  return results;
}

std::vector<Record> Connection::rows_unless(std::initializer_list<unsigned> codes,
                                            std::string_view sql) {
  const bool failed_before = failed_;
  try {
    return rows(sql);
  } catch (const Error& error) {
    if (!std::ranges::contains(codes, error.code())) throw;
    failed_ = failed_before;
    return {};
  }
}

unsigned long Connection::version() const { return mysql_get_server_version(mysql_.get()); }

bool Connection::always_read_only() {
  if (!always_read_only_) {
    always_read_only_ =
        std::ranges::any_of(rows("SHOW VARIABLES WHERE Variable_name IN"
                                 " ('innodb_read_only', 'tx_read_only', 'transaction_read_only')"),
                            [](const Record& setting) { return setting.text(1) == "ON"; });
  }
  return *always_read_only_;
}

void Connection::request(std::string_view body, Command command) {
  if (interrupted_) throw Interrupted();
  if (early_reply_.valid()) throw std::logic_error("a reply is still unread");
  transmit(body, command);
  requested_at_ = Clock::now();
}

void Connection::await_ready() {
  if (phase_ == Phase::Pinged) finish_ping();
  if (failed_ping_) std::rethrow_exception(failed_ping_);
  if (phase_ != Phase::Ready) throw std::logic_error("a reply is still unread");
}

void Connection::transmit(std::string_view body, Command command) {
  await_ready();
  phase_ = Phase::Sending;
  called_back_at_ = waiting_since_ = Clock::now();
  // Under TLS the library asks to read when it has to write.
  const SocketWaits waits([this](int socket, bool) { return await(socket, POLLOUT, timeout_); });
  MYSQL* mysql = mysql_.get();
  const int status = mysql->methods->db_command(mysql, static_cast<enum_server_command>(command),
                                                body.data(), body.size(), 1, nullptr);
  if (status != 0) {
    failed_ = true;
    waits.rethrow();
    fail();
  }
  phase_ = Phase::Sent;
}

std::vector<Result> Connection::receive(const RowSink& sink, std::size_t sunk) {
  if (interrupted_) throw Interrupted();
  return early_reply_.valid() ? early_reply_.get() : collect(sink, sunk);
}

std::vector<Record> Connection::rows_meanwhile(std::string_view sql) {
  if (phase_ == Phase::Sent) keep_reply();
  transmit(sql);
  return std::move(collect({}, 0).back().rows);
}

std::vector<Result> Connection::collect(const RowSink& sink, std::size_t sunk) {
  MYSQL* mysql = mysql_.get();
  phase_ = Phase::Receiving;
  called_back_at_ = waiting_since_ = Clock::now();
  std::vector<Result> results;
  // In the middle of a reply, queue_wait() may sleep for a second.
  const SocketWaits waits([&](int socket, bool) {
    return await(socket, POLLIN, timeout_ + (results.empty() ? 200ms : 1s));
  });
  try {
    int status = mysql_read_query_result(mysql) != 0 ? 1 : 0;
    for (; status == 0; status = mysql_next_result(mysql)) {
      results.push_back(read_result(results.size() == sunk ? sink : RowSink()));
    }
    if (status > 0) fail();
  } catch (...) {
    failed_ = true;
    waits.rethrow();
    throw;
  }
  phase_ = Phase::Ready;
  last_heard_ = Clock::now();
  return results;
}

void Connection::keep_alive() {
  if (failed_ping_) return;
  if (phase_ == Phase::Sent && readable()) keep_reply();
  if (phase_ == Phase::Pinged && readable()) finish_ping();
  if (phase_ != Phase::Ready || Clock::now() - last_heard_ < kPingInterval) return;
  // The answer is not awaited, so that a server which hangs does not keep us from the other.
  try {
    transmit("DO 0");
    phase_ = Phase::Pinged;
  } catch (const Error&) {
    failed_ping_ = std::current_exception();
  }
}

void Connection::finish_ping() {
  try {
    collect({}, 0);
  } catch (const Error&) {
    failed_ping_ = std::current_exception();
  }
}

void Connection::keep_reply() {
  std::packaged_task reply([this] { return collect({}, 0); });
  reply();
  early_reply_ = reply.get_future();
}

std::optional<TimePoint> Connection::waiting_since() const {
  const bool waiting = phase_ == Phase::Sending || phase_ == Phase::Receiving;
  return waiting ? std::optional(waiting_since_) : std::nullopt;
}

std::optional<TimePoint> Connection::in_transaction_since() const {
  unsigned status = 0;
  mariadb_get_infov(mysql_.get(), MARIADB_CONNECTION_SERVER_STATUS, &status);
  const bool unanswered = phase_ == Phase::Sent || waiting_since();
  const bool open = (status & SERVER_STATUS_IN_TRANS) != 0 || unanswered;
  return open && !interrupted_ ? std::optional(requested_at_) : std::nullopt;
}

void Connection::interrupt() {
  if (waiting_since()) return hang_up();  // In the middle of a call, there is no other way.
  interrupted_ = true;
  try {
    rows_meanwhile("ROLLBACK");
  } catch (const Error&) {
    hang_up();
    failed_ping_ = std::current_exception();
  }
  early_reply_ = {};
}

void Connection::recover_from(const Error& error) {
  if (error.kind() == ErrorClass::Connection || error.kind() == ErrorClass::ReadOnly) throw error;
  run("ROLLBACK");
  failed_ = false;
}

bool Connection::readable() const {
  pollfd socket{.fd = mysql_get_socket(mysql_.get()), .events = POLLIN, .revents = 0};
  return poll(&socket, 1, 0) > 0;
}

bool Connection::await(int socket, short events, Duration limit) {
  for (const TimePoint deadline = Clock::now() + limit;;) {
    if (on_wait_ && Clock::now() - called_back_at_ >= kCallbackInterval) {
      on_wait_();
      called_back_at_ = Clock::now();
    }
    pollfd wanted{.fd = socket, .events = events, .revents = 0};
    if (poll(&wanted, 1, kCallbackInterval.count()) > 0) return true;
    timed_out_ = Clock::now() > deadline;
    if (timed_out_) return false;
  }
}

Result Connection::read_result(const RowSink& sink) {
  MYSQL* mysql = mysql_.get();
  Result result;
  if (mysql_field_count(mysql) == 0) {
    result.affected = mysql_affected_rows(mysql);
    result.inserted_id = mysql_insert_id(mysql);
    return result;
  }
  const ResultSet set(mysql_use_result(mysql), mysql_free_result);
  if (!set) fail();
  describe_columns(set.get(), result);
  try {
    fetch_rows(
        set.get(), sink ? sink : [&result](std::span<const Value> values) {
          result.rows.push_back({{values.begin(), values.end()}});
        });
  } catch (...) {
    hang_up();  // Or freeing the result would read it to its end.
    throw;
  }
  if (mysql_errno(mysql) != 0) fail();
  result.warnings = mysql_warning_count(mysql);
  return result;
}

void Connection::hang_up() { shutdown(mysql_get_socket(mysql_.get()), SHUT_RDWR); }

void Connection::fail() {
  if (timed_out_) {
    hang_up();
    const std::string message = fmt::format("no answer for {}", format_duration(timeout_));
    fail(ErrorClass::Connection, code::kConnectionLost, message, message);
  }
  MYSQL* mysql = mysql_.get();
  const unsigned code = mysql_errno(mysql);
  const ErrorClass kind = classify(code, flavour_, mysql_error(mysql));
  fail(kind, code, without_values(code, mysql_error(mysql), kind, mysql_sqlstate(mysql)),
       mysql_error(mysql));
}

void Connection::fail(ErrorClass kind, unsigned code, std::string_view summary,
                      std::string_view message) {
  failed_ = true;
  phase_ = Phase::Ready;
  throw Error(
      kind,
      fmt::format("server {} ({}): {} (error {})", server_name_, address_.label(), summary, code),
      {server_name_, code, std::string(message), timed_out_});
}

}  // namespace weeklyd::mysql
