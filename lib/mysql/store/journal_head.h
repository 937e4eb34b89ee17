#pragma once

#include "mysql/store/journal_state.h"

namespace weeklyd::mysql {

/// A queue's row in weeklyd_journal_heads.
struct JournalHead {
  std::string identity{};
  Entry newest{};
  std::string destination_table{};
  UnixTime skipped_to{};  ///< That table never got the entries up to this time; or the epoch.
  Duration keep{};
};

/// Reads and changes that row. Changes need the queue's lock, and count as serving the queue.
/// Borrows `connection`.
class JournalHeadRow {
 public:
  JournalHeadRow(Connection& connection, const std::string& queue_table);

  /// Empty also if the table is missing, or may not be read.
  std::optional<JournalHead> read();
  void write(const JournalHead& head);

  /// The statement that records `entry` as the newest.
  [[nodiscard]] std::string advance_sql(const Entry& entry) const;

 private:
  Connection& connection_;
  std::string queue_table_;  ///< As an SQL literal.
};

/// The queues that have entries, and that no daemon has served for `length`.
std::vector<std::string> unserved_queues(Connection& connection, Duration length);

}  // namespace weeklyd::mysql
