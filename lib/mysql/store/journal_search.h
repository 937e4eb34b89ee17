#pragma once

#include "deliver/interfaces/journal_store.h"
#include "mysql/client/connection.h"

namespace weeklyd::mysql {

/// Goes through a queue's journal, as far as it reaches at construction. It takes no lock, and no
/// statement of its own reads more than a few MiB. Borrows its first two arguments.
class JournalSearch {
 public:
  struct Found {
    std::uint64_t seq;
    UnixTime written_at;
    bool after_hole;
    std::string payload;
  };

  /// It leaves out the entries from before `since`. It may leave out those that lack the ASCII
  /// `text`, in any case.
  JournalSearch(Connection& connection, deliver::JournalStore& store,
                const std::string& queue_table, UnixTime since, const std::string& text);

  /// When the oldest entry was written; empty if there is none.
  [[nodiscard]] std::optional<UnixTime> oldest() const { return oldest_; }
  [[nodiscard]] bool done() const { return reached_.seq >= newest_.seq; }
  /// Of the entries that are still to be gone through.
  [[nodiscard]] std::uint64_t rows_left() const {
    return done() ? 0 : newest_.total_rows - reached_.total_rows;
  }
  /// The next entries, in order. There may be none although it is not done().
  std::vector<Found> next();

 private:
  /// The first that is there, from that number on.
  deliver::Entry entry_from(std::uint64_t seq);

  Connection& connection_;
  deliver::JournalStore& store_;
  std::string condition_;
  std::optional<UnixTime> oldest_;
  deliver::Entry newest_;
  deliver::Entry reached_;
  std::uint64_t step_ = 1;  ///< How many entries made a good page.
};

}  // namespace weeklyd::mysql
