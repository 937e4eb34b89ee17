#include "db/connection.h"

#include <fmt/core.h>
#include <mysql.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <future>
#include <utility>

#include "base/units.h"

namespace weeklyd::db {
namespace {

constexpr auto kPulseInterval = 100ms;
constexpr auto kPingInterval = 500ms;

using ResultSet = std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)>;

template <typename T>
void set_option(MYSQL* mysql, mysql_option option, T value) {
  mysql_options(mysql, option, &value);
}

unsigned whole(std::chrono::seconds seconds) { return static_cast<unsigned>(seconds.count()); }

void describe_columns(MYSQL_RES* set, Result& result) {
  for (const MYSQL_FIELD& field : std::span(mysql_fetch_fields(set), mysql_num_fields(set))) {
    result.names.emplace_back(field.name);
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

}  // namespace

Connection::Connection(const config::Server& server, const config::Address& address,
                       Options options)
    : server_name_(server.name),
      address_(address),
      timeout_(server.timeout),
      pulse_(std::move(options.pulse)),
      mysql_(mysql_init(nullptr), mysql_close) {
  if (!mysql_) throw std::bad_alloc();
  connect(server, options.connect_timeout.value_or(timeout_));
  start_session();
}

Connection::~Connection() {
  if (phase_ != Phase::Ready) hang_up();
}

void Connection::connect(const config::Server& server, std::chrono::seconds timeout) {
  MYSQL* mysql = mysql_.get();
  const bool by_socket = !address_.socket.empty();
  // Without this, host "localhost" would mean the default socket, whatever the port.
  set_option<unsigned>(mysql, MYSQL_OPT_PROTOCOL,
                       by_socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP);
  set_option(mysql, MYSQL_OPT_CONNECT_TIMEOUT, whole(timeout));
  set_option(mysql, MYSQL_OPT_WRITE_TIMEOUT, whole(timeout_));
  // await_reply() keeps the time-out. This one covers the rest of a reply, where queue_wait() may
  // sleep for a second.
  set_option(mysql, MYSQL_OPT_READ_TIMEOUT, whole(timeout_ + 1s));
  set_option<unsigned>(mysql, MYSQL_OPT_LOCAL_INFILE, 0);
  set_option<my_bool>(mysql, MYSQL_OPT_RECONNECT, 0);
  // Names need no more, MySQL 5.1 knows no utf8mb4, and values carry their own character set.
  mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8");
  if (address_.verify_tls) {
    set_option<my_bool>(mysql, MYSQL_OPT_SSL_ENFORCE, 1);
    // It is this option that refuses a server with no TLS; the first alone falls back to none.
    set_option<my_bool>(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, 1);
    if (!server.tls_ca.empty()) mysql_options(mysql, MYSQL_OPT_SSL_CA, server.tls_ca.c_str());
  }
  // On another thread, so that the pulse goes on while a frozen server keeps us in the handshake.
  auto connected = std::async(std::launch::async, [&] {
    return mysql_real_connect(mysql, by_socket ? "localhost" : address_.host.c_str(),
                              server.user.c_str(), server.password.c_str(), server.database.c_str(),
                              address_.port, by_socket ? address_.socket.c_str() : nullptr,
                              CLIENT_MULTI_STATEMENTS | CLIENT_FOUND_ROWS) != nullptr;
  });
  while (connected.wait_for(kPulseInterval) != std::future_status::ready) {
    if (pulse_) pulse_();
  }
  if (!connected.get()) {
    const unsigned code = mysql_errno(mysql);
    std::string_view message = mysql_error(mysql);
    constexpr std::string_view kInProgress = " (115)";  // The library's errno, whatever the cause.
    if (message.ends_with(kInProgress)) message.remove_suffix(kInProgress.size());
    fail(classify(code, flavour_), code, message, message);
  }
  flavour_ = mariadb_connection(mysql) != 0 ? Flavour::MariaDb : Flavour::MySql;
}

void Connection::start_session() {
  // A server reads a statement far faster as bytes than as UTF-8, and names still count as UTF-8.
  // Lock waits end well before our own time-out, so that they are not taken for a dead server.
  const Record server = row(fmt::format(
      "SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION',"
      " character_set_client = binary, character_set_connection = utf8,"
      " character_set_results = NULL, time_zone = '+00:00', autocommit = 1, completion_type = 0,"
      " unique_checks = 1, foreign_key_checks = 1, sql_safe_updates = 0, sql_big_selects = 1,"
      " sql_select_limit = 18446744073709551615,"
      " wait_timeout = {0}, net_read_timeout = {0}, net_write_timeout = {0}"
      " /*!50503 , lock_wait_timeout = {1}, innodb_lock_wait_timeout = {1} */"
      " /*!50708 , max_execution_time = 0 */"
      " /*M!100318 , max_statement_time = 0, in_predicate_conversion_threshold = 0 */;"
      "SELECT @@max_allowed_packet, @@hostname, @@port, @@datadir, DATABASE()",
      whole(std::max<std::chrono::seconds>(timeout_, 2s)),
      whole(std::clamp<std::chrono::seconds>(timeout_ / 3, 1s, 5s))));
  constexpr std::size_t kFraming = 16;
  statement_limit_ = server.number() - kFraming;
  place_ =
      fmt::format("{}:{} {} {}", server.text(1), server.text(2), server.text(3), server.text(4));
}

std::vector<Result> Connection::run(std::string_view sql, const RowSink& sink, std::size_t sunk) {
  send(sql);
  return receive(sink, sunk);
}

std::vector<Record> Connection::rows_unless(std::initializer_list<unsigned> codes,
                                            std::string_view sql) {
  const bool failed_before = failed_;
  try {
    return rows(sql);
  } catch (const Error& error) {
    if (std::ranges::find(codes, error.code()) == codes.end()) throw;
    failed_ = failed_before;
    return {};
  }
}

unsigned long Connection::version() const { return mysql_get_server_version(mysql_.get()); }

void Connection::send(std::string_view sql) {
  if (early_reply_.valid()) throw std::logic_error("a reply is still unread");
  transmit(sql);
}

void Connection::transmit(std::string_view sql) {
  if (failed_ping_) std::rethrow_exception(failed_ping_);
  if (phase_ != Phase::Ready) throw std::logic_error("a reply is still unread");
  if (mysql_send_query(mysql_.get(), sql.data(), sql.size()) != 0) fail();
  phase_ = Phase::Sent;
}

std::vector<Result> Connection::receive(const RowSink& sink, std::size_t sunk) {
  return early_reply_.valid() ? early_reply_.get() : collect(sink, sunk);
}

std::vector<Result> Connection::collect(const RowSink& sink, std::size_t sunk) {
  phase_ = Phase::Receiving;
  try {
    await_reply();
    return read_reply(sink, sunk);
  } catch (...) {
    failed_ = true;
    throw;
  }
}

void Connection::keep_alive() {
  if (failed_ping_ || phase_ == Phase::Receiving) return;
  if (phase_ == Phase::Sent) {
    if (!readable(0ms)) return;
    std::packaged_task reply([this] { return collect({}, 0); });
    reply();
    early_reply_ = reply.get_future();
  } else if (Clock::now() - last_heard_ >= kPingInterval) {
    try {
      transmit("DO 0");
      collect({}, 0);
    } catch (const Error&) {
      failed_ping_ = std::current_exception();
    }
  }
}

bool Connection::readable(std::chrono::milliseconds patience) const {
  pollfd socket{.fd = mysql_get_socket(mysql_.get()), .events = POLLIN, .revents = 0};
  return poll(&socket, 1, static_cast<int>(patience.count())) > 0;
}

void Connection::await_reply() {
  const TimePoint deadline = Clock::now() + timeout_ + 2 * kPulseInterval;
  while (!readable(kPulseInterval)) {
    if (Clock::now() > deadline) {
      hang_up();
      const std::string message = fmt::format("no answer for {}", format_duration(timeout_));
      fail(ErrorClass::Connection, code::kConnectionLost, message, message);
    }
    if (pulse_) pulse_();
  }
}

std::vector<Result> Connection::read_reply(const RowSink& sink, std::size_t sunk) {
  MYSQL* mysql = mysql_.get();
  std::vector<Result> results;
  int status = mysql_read_query_result(mysql) != 0 ? 1 : 0;
  for (; status == 0; status = mysql_next_result(mysql)) {
    results.push_back(read_result(results.size() == sunk ? sink : RowSink()));
  }
  if (status > 0) fail();
  phase_ = Phase::Ready;
  last_heard_ = Clock::now();
  return results;
}

Result Connection::read_result(const RowSink& sink) {
  MYSQL* mysql = mysql_.get();
  Result result;
  if (mysql_field_count(mysql) == 0) {
    result.affected = mysql_affected_rows(mysql);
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
  return result;
}

void Connection::hang_up() { shutdown(mysql_get_socket(mysql_.get()), SHUT_RDWR); }

void Connection::fail() {
  MYSQL* mysql = mysql_.get();
  const unsigned code = mysql_errno(mysql);
  const ErrorClass kind = classify(code, flavour_);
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
      {.server = server_name_, .code = code, .message = std::string(message)});
}

}  // namespace weeklyd::db
