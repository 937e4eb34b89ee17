#pragma once

#include <fmt/core.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

struct st_mysql;

namespace weeklyd::test {

struct Login {
  std::string host = "127.0.0.1";
  int port = 0;
  std::string user = "root";
  std::string password{};
  std::string database{};
  std::string socket{};  ///< Used in place of the host and port if it is set.
};

class SqlError : public std::runtime_error {
 public:
  SqlError(unsigned number, const std::string& message)
      : std::runtime_error(message), code(number) {}
  unsigned code;
};

using Lines = std::vector<std::string>;

/// The tests' own client, in utf8mb4 and UTC. It shares no code with the daemon's, so that it can
/// be the judge of that.
class Sql {
 public:
  explicit Sql(const Login& login);

  /// Runs statements. Returns the rows of them all, each with its values joined by '|'.
  Lines rows(std::string_view statements);

  template <typename... Args>
  Lines operator()(fmt::format_string<Args...> format, Args&&... args) {
    return rows(fmt::format(format, std::forward<Args>(args)...));
  }

  /// Runs a query, and spends nothing on its rows.
  void discard(std::string_view query);

  /// Runs a file as the command-line client would.
  void load(const std::string& script);

  std::string value(std::string_view query) { return rows(query).at(0); }
  /// `from` is what follows FROM.
  long count(std::string_view from) {
    return std::stol(value(fmt::format("SELECT COUNT(*) FROM {}", from)));
  }
  /// One of the server's counters.
  long status(std::string_view name) {
    const std::string line = value(fmt::format("SHOW GLOBAL STATUS LIKE '{}'", name));
    return std::stol(line.substr(line.find('|') + 1));
  }
  bool is_mariadb();
  /// Makes sure of a table seq_FIRST_to_LAST with those numbers in `seq`, as MariaDB has by itself.
  void provide_sequence(long first, long last);

 private:
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> mysql_;
};

/// How many index entries the session reads during `work`: a cost that no clock can blur.
long index_steps(Sql& session, const std::function<void()>& work);

}  // namespace weeklyd::test
