#pragma once

#include "core/rows.h"
#include "mysql/store/journal_head.h"

namespace weeklyd::mysql {

/// Rows in the form in which an entry holds them.
struct Payload {
  Payload() = default;
  explicit Payload(Rows from);

  /// What an entry with it takes in InnoDB's pages.
  [[nodiscard]] std::uint64_t size_on_disk() const;

  std::string bytes;
  std::size_t rows = 0;
};

/// Consecutive entries with the same columns, and their rows.
struct Stretch {
  std::vector<Entry> entries;
  std::vector<std::size_t> ends;  ///< For each entry, the row after its last.
  RowBuffer rows;
  bool damaged = false;  ///< Then it is one entry, whose rows cannot be read.
};

/// The entries of one queue's journal. Changes need the queue's lock. Borrows `connection`.
class Journal {
 public:
  Journal(Connection& connection, const std::string& queue_table);

  std::optional<Entry> newest();
  std::optional<Entry> find(std::uint64_t seq);
  /// Up to `count` entries after `seq`, in order.
  std::vector<Entry> after(std::uint64_t seq, std::size_t count);

  /// The first entries after `previous`: about `rows` rows, a few MiB at most, and one entry at
  /// least. Empty if there is none.
  std::optional<Stretch> read_after(const Entry& previous, std::size_t rows);

  /// Commits `rows` as the entry after `previous`, and returns it. `entry` gives its token,
  /// `replaced` and `after_hole`. It is recorded in `head`, unless that is null. After a throw,
  /// roll back.
  Entry append(const Entry& previous, Entry entry, const Payload& rows, const JournalHeadRow* head);

  /// Stores `entry` with no rows, so that a rewind finds it damaged.
  void stand_in_for(const Entry& entry);
  /// Throws if append() would have to wait for a lock. It changes nothing.
  void rehearse_append(Entry previous);

  /// Deletes the entries through `entry`, and records that in `state`.
  void trim_through(const Entry& entry, const JournalStateRow& state);

  /// Deletes a few entries, with no record of it. Returns whether there were any.
  bool remove_some();

  /// The room in the table's file that no queue's entries use.
  std::uint64_t free_in_file();

  /// The queue server's clock.
  UnixTime now();

 private:
  std::vector<Entry> select(std::string_view rest);
  /// It lacks the payload and the closing bracket.
  [[nodiscard]] std::string insert_sql(const Entry& entry, std::size_t part,
                                       std::string_view written_at) const;

  Connection& connection_;
  std::string queue_table_;  ///< As an SQL literal.
};

}  // namespace weeklyd::mysql
