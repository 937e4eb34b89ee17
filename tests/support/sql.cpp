#include "support/sql.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mysql.h>

#include <csignal>
#include <ranges>
#include <sstream>

namespace weeklyd::test {

Sql::Sql(const Login& login) : mysql_(mysql_init(nullptr), mysql_close) {
  std::signal(SIGPIPE, SIG_IGN);
  MYSQL* mysql = mysql_.get();
  const bool by_socket = !login.socket.empty();
  const unsigned protocol = by_socket ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
  mysql_options(mysql, MYSQL_OPT_PROTOCOL, &protocol);
  mysql_options(mysql, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  if (mysql_real_connect(mysql, by_socket ? "localhost" : login.host.c_str(), login.user.c_str(),
                         login.password.c_str(), login.database.c_str(),
                         static_cast<unsigned>(login.port), login.socket.c_str(),
                         CLIENT_MULTI_STATEMENTS) == nullptr) {
    throw SqlError(mysql_errno(mysql), mysql_error(mysql));
  }
  rows(
      "SET NAMES utf8 /*!50503 , NAMES utf8mb4 */, time_zone = '+00:00', sql_mode = "
      "'STRICT_ALL_TABLES', autocommit = 1,"
      " sql_select_limit = 1000000000, sql_safe_updates = 0");
}

Lines Sql::rows(std::string_view statements) {
  MYSQL* mysql = mysql_.get();
  Lines lines;
  int status = mysql_real_query(mysql, statements.data(), statements.size()) != 0 ? 1 : 0;
  for (; status == 0; status = mysql_next_result(mysql)) {
    const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> set(mysql_use_result(mysql),
                                                               mysql_free_result);
    while (MYSQL_ROW row = set ? mysql_fetch_row(set.get()) : nullptr) {
      const unsigned long* lengths = mysql_fetch_lengths(set.get());
      std::string& line = lines.emplace_back();
      for (unsigned i = 0; i < mysql_num_fields(set.get()); ++i) {
        line.append(i == 0 ? "" : "|")
            .append(row[i] == nullptr ? "NULL" : std::string_view(row[i], lengths[i]));
      }
    }
    if (mysql_errno(mysql) != 0) break;
  }
  if (status >= 0) {
    throw SqlError(mysql_errno(mysql),
                   fmt::format("{} in: {}", mysql_error(mysql), statements.substr(0, 300)));
  }
  return lines;
}

void Sql::discard(std::string_view query) {
  MYSQL* mysql = mysql_.get();
  if (mysql_real_query(mysql, query.data(), query.size()) != 0)
    throw SqlError(mysql_errno(mysql), mysql_error(mysql));
  mysql_free_result(mysql_use_result(mysql));
}

void Sql::load(const std::string& script) {
  std::istringstream in(script);
  std::string delimiter = ";";
  std::string statement;
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with("DELIMITER ")) {
      delimiter = line.substr(10);
    } else if (!line.starts_with("--")) {
      statement += line + '\n';
      if (!line.ends_with(delimiter)) continue;
      rows(statement.substr(0, statement.rfind(delimiter)));
      statement.clear();
    }
  }
}

void Sql::provide_sequence(long first, long last) {
  if (is_mariadb()) return;
  rows(fmt::format(
      "CREATE TEMPORARY TABLE IF NOT EXISTS seq_{0}_to_{1} (seq BIGINT UNSIGNED PRIMARY KEY);"
      "REPLACE INTO seq_{0}_to_{1} VALUES ({2})",
      first, last, fmt::join(std::views::iota(first, last + 1), "),(")));
}

bool Sql::is_mariadb() { return mariadb_connection(mysql_.get()) != 0; }

long index_steps(Sql& session, const std::function<void()>& work) {
  session("FLUSH STATUS");
  work();
  long steps = 0;
  for (const std::string& line :
       session("SHOW SESSION STATUS WHERE Variable_name REGEXP '^Handler_read_(key|next|prev)$'"))
    steps += std::stol(line.substr(line.find('|') + 1));
  return steps;
}

}  // namespace weeklyd::test
