#pragma once

#include <map>

#include "deliver/routing.h"
#include "mysql/client/connection.h"

namespace weeklyd::mysql {

/// All that a writer's statements depend on, as it was when this was made: the tables, and the
/// server's time zone. Borrows `connection`, and sets its time zone.
class Definitions {
 public:
  Definitions(Connection& connection, std::vector<std::string> tables);

  /// How far the session's clock is ahead of UTC.
  [[nodiscard]] std::chrono::minutes zone() const { return zone_; }
  /// Only for comparing.
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] deliver::Order order() const { return order_; }

  /// One of the tables whose foreign key follows a deletion from `table`; empty if none does.
  [[nodiscard]] std::string cascading_from(const std::string& table) const {
    return cascades_.contains(table) ? cascades_.at(table) : "";
  }

  /// Statements that ask again, within a transaction. Once that holds the tables, they cannot
  /// change before its commit. With one table, it must have used that already, unless `hold`.
  [[nodiscard]] std::string sql(bool hold) const;
  /// Given a reply that ends with those: throws Outdated if anything has changed.
  void require_unchanged(const std::vector<Result>& reply) const;
  /// Both, outside a transaction.
  void verify() const { require_unchanged(read()); }

 private:
  [[nodiscard]] std::vector<Result> read() const;
  [[nodiscard]] std::string text_in(const std::vector<Result>& reply) const;

  Connection& connection_;
  std::vector<std::string> tables_;
  std::chrono::minutes zone_;
  std::string text_;
  std::map<std::string, std::string> cascades_;  ///< See cascading_from().
  deliver::Order order_ = deliver::Order::Free;
};

/// Whether the session can tell that `table` has no trigger.
bool would_see_trigger(Connection& connection, const std::string& table);

}  // namespace weeklyd::mysql
