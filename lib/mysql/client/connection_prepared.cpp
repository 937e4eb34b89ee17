// A session's prepared statements.

#include <fmt/core.h>
#include <mysql.h>
#include <poll.h>

#include "mysql/client/array.h"
#include "mysql/client/connection.h"
#include "mysql/client/socket_waits.h"

namespace weeklyd::mysql {

bool Connection::takes_arrays() const {
  unsigned long capabilities = 0;
  mariadb_get_infov(mysql_.get(), MARIADB_CONNECTION_EXTENDED_SERVER_CAPABILITIES, &capabilities);
  return flavour_ == Flavour::MariaDb &&
         (capabilities & (MARIADB_CLIENT_STMT_BULK_OPERATIONS >> 32)) != 0;
}

std::optional<std::uint32_t> Connection::prepare(const std::string& sql) {
  constexpr std::size_t kMostPrepared = 32;
  if (const auto found = prepared_.find(sql); found != prepared_.end())
    return found->second->stmt_id;
  if (prepared_.size() == kMostPrepared) return std::nullopt;
  await_ready();
  phase_ = Phase::Receiving;  // So that no ping is sent meanwhile.
  called_back_at_ = waiting_since_ = Clock::now();
  const SocketWaits waits([this](int socket, bool to_read) {
    return await(socket, to_read ? POLLIN : POLLOUT, timeout_);
  });
  const std::shared_ptr<MYSQL_STMT> statement(mysql_stmt_init(mysql_.get()), mysql_stmt_close);
  const int status = mysql_stmt_prepare(statement.get(), sql.data(), sql.size());
  waits.rethrow();
  phase_ = Phase::Ready;
  if (status == 0) return prepared_.emplace(sql, statement).first->second->stmt_id;
  const ErrorClass kind = classify(mysql_errno(mysql_.get()), flavour_);
  if (timed_out_ || kind == ErrorClass::Connection || kind == ErrorClass::Contention) fail();
  return std::nullopt;
}

bool Connection::assign(const std::string& variable, std::string_view bytes) {
  const auto statement = prepare(fmt::format("SET {} = CAST(? AS BINARY)", variable));
  if (!statement) return false;
  request(execution_with(*statement, bytes), Command::Execute);
  receive();
  return true;
}

}  // namespace weeklyd::mysql
