#pragma once

#include "mysql/queue/queue.h"

namespace weeklyd::mysql {

/// A Q4M table. queue_wait() is only the doorbell: rows are read and deleted in bulk, outside
/// owner mode. Sends only SQL that MySQL 5.1 to 8.0 all know.
class Q4mQueue final : public Queue {
 public:
  Q4mQueue(Connection& connection, Description description, const config::Table& table);

  [[nodiscard]] std::optional<std::size_t> sequence_column() const override { return std::nullopt; }
  Window await(WindowSize& size, const Preview& preview, const std::stop_token& stop) override;
  std::optional<std::uint64_t> depth(Duration budget) override;
  void rehearse_wait() override;

 private:
  /// Q4M returns rows in the order of their inserts, and ORDER BY corrupts its TEXT values.
  [[nodiscard]] std::string oldest_first() const override { return ""; }
  [[nodiscard]] std::string delete_statement(Rows rows, const std::string& guard) const override;

  std::string wait_name_;  ///< As an SQL literal.
};

}  // namespace weeklyd::mysql
