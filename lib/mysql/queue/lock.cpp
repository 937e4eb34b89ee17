#include "mysql/queue/lock.h"

#include <thread>

#include <fmt/core.h>

#include "mysql/client/sql.h"
#include "mysql/store/own_tables.h"

namespace weeklyd::mysql {
namespace {

/// Every spelling of one table must give one name, of at most 64 characters.
std::string digest_of(Connection& connection, const std::string& table) {
  const std::string full = fmt::format("CONCAT(DATABASE(), '.', {})", literal(table));
  return md5(
      connection.row(fmt::format("SELECT IF(@@lower_case_table_names, LOWER({0}), {0})", full))
          .text());
}

bool used(Connection& connection, const std::string& name) {
  return connection.row(fmt::format("SELECT IS_FREE_LOCK({})", name)).number() == 0;
}

}  // namespace

Lock::Lock(Connection& connection, const std::string& table) : connection_(connection) {
  const std::string digest = digest_of(connection, table);
  name_ = literal("weeklyd:" + digest);
  claim_name_ = literal("weeklyd-claim:" + digest);
}

bool Lock::acquire(std::chrono::seconds patience) {
  if (held_) return true;
  held_ =
      connection_.row(fmt::format("SELECT GET_LOCK({}, {})", name_, patience.count())).number() ==
      1;
  return held_;
}

void Lock::release() {
  if (held_) connection_.run(fmt::format("DO RELEASE_LOCK({})", name_));
  held_ = false;
}

bool Lock::confirm() {
  held_ =
      connection_.row(fmt::format("SELECT IS_USED_LOCK({}) = CONNECTION_ID()", name_)).number() ==
      1;
  return held_;
}

bool Lock::in_use() { return used(connection_, name_); }

bool Lock::claimed() { return used(connection_, claim_name_); }

Claim::Claim(const Lock& lock, const config::Server& server, const Connection::Options& options)
    : connection_(server, lock.connection_.address(), options), name_(lock.claim_name_) {}

Claim::~Claim() {
  // Closing would free it too, but not before its owner might see it and step aside for itself.
  try {
    if (!connection_.failed()) connection_.run(fmt::format("DO RELEASE_LOCK({})", name_));
  } catch (const std::exception&) {
    return;
  }
}

void Claim::renew() {
  connection_.run(fmt::format("DO IF(IS_FREE_LOCK({0}), GET_LOCK({0}, 0), 0)", name_));
}

PauseMark::PauseMark(Connection& connection, const std::string& queue_table)
    : connection_(connection), queue_table_(literal(queue_table)) {}

std::optional<Duration> PauseMark::age() {
  const auto rows =
      connection_.rows_unless({code::kNoSuchTable},
                              "SELECT TIMESTAMPDIFF(MICROSECOND, paused_at, NOW(/*!50604 6*/)) "
                              "FROM weeklyd_pauses WHERE queue_table = " +
                                  queue_table_);
  if (rows.empty()) return std::nullopt;
  return std::chrono::microseconds(std::max(rows[0].number<long>(), 0L));
}

void PauseMark::set() {
  ensure(connection_, pause_tables());
  connection_.run(
      fmt::format("REPLACE INTO weeklyd_pauses (queue_table) VALUES ({})", queue_table_));
  // A mark in whole seconds may seem up to a second younger than it is, and so would stop a replay
  // that follows at once.
  for (const Record& mark : connection_.rows("SELECT paused_at FROM weeklyd_pauses LIMIT 1")) {
    if (!mark.text().contains('.')) std::this_thread::sleep_for(1s);
  }
}

bool PauseMark::clear() {
  return age() && connection_.run("DELETE FROM weeklyd_pauses WHERE queue_table = " + queue_table_)
                          .back()
                          .affected > 0;
}

}  // namespace weeklyd::mysql
