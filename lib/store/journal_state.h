#pragma once

#include "db/connection.h"

namespace weeklyd::store {

/// A journal entry without its rows. Entries are numbered from 1; number 0 has an empty token.
struct Entry {
  std::uint64_t seq = 0;
  std::string token{};
  std::string replaced{};
  bool after_hole = false;
  UnixTime written_at{};
  std::uint64_t total_rows = 0;
  std::uint64_t total_bytes = 0;
};

/// A time in which rows were delivered that the destination has lost and the journal lacks.
struct Gap {
  UnixTime from{};  ///< The epoch if it reaches back to the beginning.
  UnixTime to{};

  /// "from the beginning to 2027-01-02 03:04:05 UTC".
  [[nodiscard]] std::string describe() const;
};

/// A queue's row in weeklyd_journal_state.
struct JournalState {
  std::string identity{};
  std::string former_identity{};  ///< Empty if it has never forked.
  std::uint64_t forked_at = 0;
  Entry trimmed{};
  std::optional<std::uint64_t> cursor{};  ///< During a rewind, the entries after this are owed.
  UnixTime troubled_at{};
  std::optional<Gap> gap{};
};

/// Reads and changes that row; each change commits at once. All but read() and clear_gap() need the
/// queue's lock. Borrows `connection`.
class JournalStateRow {
 public:
  JournalStateRow(db::Connection& connection, const std::string& queue_table);

  std::optional<JournalState> read();
  /// With a new identity.
  void create();
  void remove();

  void fork(std::uint64_t at);
  /// Also counts as trouble.
  void set_cursor(std::optional<std::uint64_t> cursor);
  void note_trouble();
  /// Widens the gap if there is one.
  void add_gap(Gap gap);
  void clear_gap();

  /// The statement that records `entry` as the last one trimmed.
  [[nodiscard]] std::string trimmed_sql(const Entry& entry) const;

 private:
  [[nodiscard]] std::string update_sql(std::string_view assignments) const;

  db::Connection& connection_;
  std::string queue_table_;  ///< As an SQL literal.
};

}  // namespace weeklyd::store
