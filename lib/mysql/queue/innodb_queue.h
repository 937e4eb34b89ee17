#pragma once

#include "mysql/client/row_counter.h"
#include "mysql/queue/queue.h"

namespace weeklyd::mysql {

/// An InnoDB table whose primary key is one auto-increment column. It is polled. Keys may commit
/// out of order, so there is no cursor: every read starts from the lowest key.
class InnoDbQueue final : public Queue {
 public:
  InnoDbQueue(Connection& connection, Description described, const config::Table& table);

  [[nodiscard]] std::optional<std::size_t> sequence_column() const override { return key_; }
  Window await(WindowSize& size, const Preview& preview, const std::stop_token& stop) override;
  std::optional<std::uint64_t> depth(Duration budget) override { return counter_.count(budget); }
  [[nodiscard]] bool sure_when_empty() const override { return true; }
  void rehearse_removal() override;

 private:
  [[nodiscard]] std::string oldest_first() const override { return " ORDER BY " + quoted_key_; }
  [[nodiscard]] std::string delete_statement(Rows rows, const std::string& guard) const override;

  std::size_t key_;
  std::string quoted_key_;
  const config::Table config_;
  RowCounter counter_;
  TimePoint last_row_ = Clock::now();
};

/// A query for the tables whose rows a DELETE from `table` would remove or change. A server shows
/// only those on which the user has a grant.
std::string cascades_sql(const config::Table& table);

}  // namespace weeklyd::mysql
