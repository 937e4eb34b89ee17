#pragma once

#include <boost/core/noncopyable.hpp>

#include <cstdint>
#include <exception>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/config.h"
#include "core/clock.h"
#include "core/column.h"
#include "core/text.h"
#include "deliver/interfaces/session.h"
#include "mysql/client/handshakes.h"

struct st_mysql;
struct st_mysql_stmt;

namespace weeklyd::mysql {

/// One row of a Result.
struct Record {
  std::vector<std::optional<std::string>> values;

  /// "" for NULL.
  [[nodiscard]] std::string text(std::size_t column = 0) const {
    return values.at(column).value_or("");
  }

  /// 0 for NULL.
  template <typename T = std::uint64_t>
  [[nodiscard]] T number(std::size_t column = 0) const {
    return parse_number<T>(text(column)).value_or(0);
  }

  /// From seconds since 1970.
  [[nodiscard]] UnixTime time(std::size_t column = 0) const {
    return UnixTime(std::chrono::seconds(number<long>(column)));
  }
};

/// What one statement returned.
struct Result {
  std::vector<std::string> names;
  std::string shape;  ///< Names, types and character sets of the columns; only for comparing.
  /// For each column, a type that holds its values, as it would be declared; "" if all are NULL.
  std::vector<std::string> types;
  std::vector<Record> rows;
  std::optional<std::size_t> counter;  ///< The column that is an auto-increment primary key.
  std::uint64_t affected = 0;          ///< For an UPDATE, the rows that it found, changed or not.
  std::uint64_t inserted_id = 0;
  unsigned warnings = 0;  ///< Of a statement with rows.
};

/// One session, set up so that no global setting of the server can change a value: strict mode,
/// UTC, and results in each column's own character set.
class Connection final : public deliver::Session, boost::noncopyable {
 public:
  using OnWait = deliver::OnWait;
  /// Takes one row, valid during the call. If it throws, the connection is lost.
  using RowSink = std::function<void(std::span<const Value>)>;

  struct Options {
    OnWait on_wait{};
    /// For the host to accept the connection. By default the server's `timeout`.
    std::optional<Duration> accept_timeout{};
    std::shared_ptr<HandshakeLimit> limit{};
    bool patient = false;  ///< See HandshakeLimit::Caller.
  };

  Connection(const config::Server& server, const config::Address& address, Options options);
  ~Connection() override;

  /// Runs statements separated by ';', up to the first that fails, and gives a Result for each.
  /// With a `sink`, the rows of statement number `sunk` go there, one by one, and are not kept.
  std::vector<Result> run(std::string_view sql, const RowSink& sink = {}, std::size_t sunk = 0);

  /// The rows of the last statement.
  std::vector<Record> rows(std::string_view sql) { return std::move(run(sql).back().rows); }
  /// The row of a statement that always has one.
  Record row(std::string_view sql) { return rows(sql).at(0); }

  /// As rows(), but none if it fails with one of `codes`, which then does not count as a failure.
  std::vector<Record> rows_unless(std::initializer_list<unsigned> codes, std::string_view sql);

  /// run() in two halves, so that this server works while the caller talks to another.
  void send(std::string_view sql) { request(sql, Command::Query); }
  std::vector<Result> receive(const RowSink& sink = {}, std::size_t sunk = 0);

  /// Whether the server runs a prepared statement for an Array, as only MariaDB does.
  [[nodiscard]] bool takes_arrays() const;
  /// The server's number for `sql`, which stays prepared while the session lasts. Empty if the
  /// server refuses, or if the session has prepared many others.
  std::optional<std::uint32_t> prepare(const std::string& sql);
  /// As send(), for the body of an Array.
  void send_array(std::string_view body) { request(body, Command::Array); }
  /// Sets the session's `variable`, such as "@a", to `bytes` that the server need not parse.
  /// Returns false, having done nothing, if prepare() cannot help.
  bool assign(const std::string& variable, std::string_view bytes);

  /// As rows(), between a send() and its receive(). It waits for that reply, and keeps it.
  std::vector<Record> rows_meanwhile(std::string_view sql);

  /// A reply that has come meanwhile is kept for receive().
  void keep_alive() override;
  [[nodiscard]] std::optional<TimePoint> waiting_since() const override;
  [[nodiscard]] std::optional<TimePoint> in_transaction_since() const override;
  void interrupt() override;
  /// Lets calls through again after interrupt(). Returns whether there was one.
  bool resume() { return std::exchange(interrupted_, false); }
  [[nodiscard]] bool failed() const override { return failed_; }
  void recover_from(const Error& error) override;
  [[nodiscard]] const std::string& place() const override { return place_; }
  /// For a session that holds no lock: the server keeps it through long silences.
  void allow_idling() { run("SET wait_timeout = 28800"); }

  [[nodiscard]] const config::Address& address() const { return address_; }
  [[nodiscard]] Flavour flavour() const { return flavour_; }
  /// 80402 for 8.4.2.
  [[nodiscard]] unsigned long version() const;
  /// Before MySQL 5.5.3 there are no metadata locks, and a DOUBLE is shown with 15 digits.
  [[nodiscard]] bool is_mysql_5_1() const { return version() < 5'05'03; }

  /// The longest text that send() can carry, by the server's max_allowed_packet.
  [[nodiscard]] std::size_t statement_limit() const { return statement_limit_; }
  /// The least time that a request has taken.
  [[nodiscard]] Duration round_trip() const { return round_trip_; }
  /// Whether a setting that this session cannot outlive forbids writes, whatever read_only is.
  [[nodiscard]] bool always_read_only();

 private:
  /// The protocol's numbers.
  enum class Command { Query = 3, Execute = 23, Array = 250 };
  enum class Phase { Ready, Sending, Sent, Pinged, Receiving };

  void set_options(const config::Server& server);
  void shake_hands(const config::Server& server, Duration accept_timeout, Duration patience);
  void start_session();
  /// Waits for `events` on the socket, and calls the OnWait meanwhile.
  bool await(int socket, short events, Duration limit);
  [[nodiscard]] bool readable() const;
  void request(std::string_view body, Command command);
  void transmit(std::string_view body, Command command = Command::Query);
  void await_ready();
  void finish_ping();
  void keep_reply();
  std::vector<Result> collect(const RowSink& sink, std::size_t sunk);
  Result read_result(const RowSink& sink);
  void hang_up();
  [[noreturn]] void fail();
  [[noreturn]] void fail(ErrorClass kind, unsigned code, std::string_view summary,
                         std::string_view message);

  std::string server_name_;
  config::Address address_;
  std::chrono::seconds timeout_;
  OnWait on_wait_;
  /// By their text. They outlast `mysql_`, so that freeing them sends nothing.
  std::map<std::string, std::shared_ptr<st_mysql_stmt>> prepared_;
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> mysql_;
  Flavour flavour_ = Flavour::MySql;
  std::size_t statement_limit_ = 0;
  Duration round_trip_ = Duration::max();
  std::string place_;
  std::optional<bool> always_read_only_;

  Phase phase_ = Phase::Ready;
  TimePoint requested_at_;  ///< Pings do not count.
  TimePoint waiting_since_;
  TimePoint last_heard_ = Clock::now();
  TimePoint called_back_at_ = Clock::now();
  bool timed_out_ = false;
  bool interrupted_ = false;
  bool failed_ = false;
  std::future<std::vector<Result>> early_reply_;  ///< Picked up by keep_alive(); may be an error.
  std::exception_ptr failed_ping_;
};

/// An OnWait that gives up as soon as `stop` is requested.
inline Connection::OnWait until(const std::stop_token& stop) {
  return [stop] {
    if (stop.stop_requested()) throw Stopped();
  };
}

}  // namespace weeklyd::mysql
