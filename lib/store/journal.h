#pragma once

#include "db/rows.h"
#include "store/journal_state.h"

namespace weeklyd::store {

/// Rows in the form in which an entry holds them.
struct Payload {
  Payload() = default;
  explicit Payload(db::Rows from);

  std::string bytes;
  std::size_t rows = 0;
};

/// Consecutive entries with the same columns, and their rows.
struct Stretch {
  std::vector<Entry> entries;
  std::vector<std::size_t> ends;  ///< For each entry, the row after its last.
  db::RowBuffer rows;
};

/// The entries of one queue's journal. Changes need the queue's lock. Borrows `connection`.
class Journal {
 public:
  Journal(db::Connection& connection, const std::string& queue_table);

  std::optional<Entry> newest();
  std::optional<Entry> find(std::uint64_t seq);
  /// Up to `count` entries after `seq`, in order.
  std::vector<Entry> after(std::uint64_t seq, std::size_t count);

  /// The first entries after `previous`: about `rows` rows, a few MiB at most, and one entry at
  /// least. Empty if there is none. Throws FormatError.
  std::optional<Stretch> read_after(const Entry& previous, std::size_t rows);

  /// Commits `rows` as the entry after `previous`, and returns it. `entry` gives its token,
  /// `replaced` and `after_hole`. After a throw, roll back.
  Entry append(const Entry& previous, Entry entry, const Payload& rows);

  /// Deletes the entries through `entry`, and records that in `state`.
  void trim_through(const Entry& entry, const JournalStateRow& state);

  /// Deletes a few entries, with no record of it. Returns whether there were any.
  bool remove_some();

  /// The queue server's clock.
  UnixTime now();

 private:
  std::vector<Entry> select(std::string_view rest);

  db::Connection& connection_;
  std::string queue_table_;  ///< As an SQL literal.
};

}  // namespace weeklyd::store
