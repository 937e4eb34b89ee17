#pragma once

#include <boost/core/noncopyable.hpp>

#include "core/env.h"
#include "deliver/interfaces/journal_store.h"
#include "deliver/interfaces/writer.h"

/// The rows of journal entries, on their way in and out.
namespace weeklyd::deliver {

/// Rows in the form in which an entry holds them.
struct Payload {
  Payload() = default;
  explicit Payload(Rows from);

  /// What an entry with it takes in InnoDB's pages.
  [[nodiscard]] std::uint64_t size_on_disk() const;

  std::string bytes;
  std::size_t rows = 0;
};

/// Makes a large batch's Payload while the destination writes the batch, on the guess that every
/// row will be accepted. The rows must outlive it.
class PayloadDraft : boost::noncopyable {
 public:
  PayloadDraft(Env& env, Rows guess);

  /// Of the accepted rows of `batch`, which starts as the guess did.
  Payload finish(Rows batch, const Attempt& attempt);

 private:
  Payload guessed_;
  std::future<void> guessing_;
};

/// Consecutive entries with the same columns and no hole between them, and their rows.
struct EntryRows {
  std::vector<Entry> entries{};
  std::vector<std::size_t> ends{};  ///< For each entry, the row after its last.
  RowBuffer rows{std::make_shared<const Columns>()};
  bool damaged = false;  ///< Then it is one entry, whose rows cannot be read.
};

/// The first entries after `previous`: about `rows` rows, a few MiB at most, and one entry at least
/// if there is any.
EntryRows read_after(JournalStore& store, const Entry& previous, std::size_t rows);

}  // namespace weeklyd::deliver
