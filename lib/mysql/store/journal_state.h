#pragma once

#include "mysql/client/connection.h"

namespace weeklyd::mysql {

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
  /// At the fork, the destination had rows up to this time that are in no entry here; or the epoch.
  UnixTime fork_lacks_to{};
  bool was_off = false;  ///< Rows have been delivered with `journal: off`, so the rest is void.
  Entry trimmed{};
  std::optional<std::uint64_t> cursor{};  ///< During a rewind, the entries after this are owed.
  UnixTime troubled_at{};
  std::optional<Gap> gap{};
  /// The token of the last commit, while commits since the newest entry have found no room for
  /// theirs.
  std::optional<std::string> hole{};
  /// The gap of a blank server that a backup has since replaced. A copy of that server may yet
  /// return.
  std::optional<Gap> healed_gap{};
};

/// Reads and changes that row; each change commits at once. All but read() and clear_gap() need the
/// queue's lock. Borrows `connection`.
class JournalStateRow {
 public:
  JournalStateRow(Connection& connection, const std::string& queue_table);

  std::optional<JournalState> read();
  void create(const std::string& identity);
  void set_off(bool off);
  /// Takes a new identity, and counts all that was delivered so far as one entry, which is trimmed.
  void start_over();

  void fork(std::uint64_t at, UnixTime lacks_to);
  /// Also counts as trouble.
  void set_cursor(std::optional<std::uint64_t> cursor);
  void note_trouble();
  /// Widens the gap if there is one.
  void add_gap(Gap gap);
  void clear_gap();
  void heal_gap();
  void set_hole(const std::optional<std::string>& token);

  /// The statement that records `entry` as the last one trimmed.
  [[nodiscard]] std::string trimmed_sql(const Entry& entry) const;

 private:
  [[nodiscard]] std::string update_sql(std::string_view assignments) const;

  Connection& connection_;
  std::string queue_table_;  ///< As an SQL literal.
};

/// How long ago a queue of this database last came out of an outage, or took a step in a rewind.
std::optional<Duration> time_since_trouble(Connection& connection);

}  // namespace weeklyd::mysql
