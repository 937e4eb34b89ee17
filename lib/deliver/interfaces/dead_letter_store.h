#pragma once

#include <functional>

#include "core/clock.h"
#include "core/row_format.h"

namespace weeklyd::deliver {

using LetterIds = std::vector<std::uint64_t>;

/// Whether weeklyd tries a letter again by itself. It is stored as the first character of the
/// letter's digest, whose index then finds those few among any number of others.
enum class Retry : char {
  No = '.',
  FromQueue = '+',
  FromJournal = '-',  ///< Its row was refused in a rewind.
  Skipped = '=',      ///< As No. An operator has said that a rewind may go on without its row.
};

/// Starts the reason of a letter that `weeklyd skip` has made.
constexpr std::string_view kSkipped = "skipped: ";

struct Letter {
  std::uint64_t id = 0;
  std::string failed_at{};  ///< In UTC.
  std::chrono::seconds age{};
  unsigned code = 0;
  std::string reason{};
  std::string payload{};  ///< Whole, for decode_rows().
};

/// Throws FormatError if it is damaged.
inline RowBuffer decode_letter(const Letter& letter) {
  RowBuffer row = decode_rows(letter.payload);
  if (row.size() != 1) throw FormatError("the stored row is damaged");
  return row;
}

/// Which letters are meant. Each part that is set narrows it.
struct LetterFilter {
  std::optional<LetterIds> ids{};
  std::optional<unsigned> code{};
  std::optional<std::string> column{};  ///< That the reason names.
  std::optional<Duration> older_than{};
  std::optional<Duration> newer_than{};
};

/// The rows of one queue that its destination refused. Each change commits at once.
class DeadLetterStore {
 public:
  struct Refused {
    Rows row;
    unsigned code;
    std::string reason;
    Retry retry = Retry::No;
  };

  struct Waiting {
    std::uint64_t id;
    Retry retry;
    Duration age;
  };

  /// Gives the next letters, oldest first and a few MiB at most. It gives none at the end.
  using Pages = std::function<std::vector<Letter>()>;

  virtual ~DeadLetterStore() = default;

  /// Creates the tables if they are missing.
  virtual void create() = 0;
  /// Stores all the letters or none, and returns their IDs. A row that is already there replaces
  /// its earlier letter, so that delivering a batch again makes no duplicates.
  virtual LetterIds add(std::span<const Refused> letters) = 0;
  /// The same, at less cost, for a caller that has no use for the IDs.
  virtual void keep(std::span<const Refused> letters) { add(letters); }
  /// Throws if add() would, and keeps nothing.
  virtual void rehearse_add(std::span<const Refused> letters) = 0;
  /// The letters that pass `filter` now.
  virtual Pages read(const LetterFilter& filter) = 0;
  /// The letters that are still being tried again, by ID.
  virtual std::vector<Waiting> waiting() = 0;
  /// Whether `row` has a letter that is Retry::Skipped.
  virtual bool has_skipped(Rows row) = 0;
  /// Leaves these to the operator from now on.
  virtual void stop_retrying(std::span<const std::uint64_t> ids) = 0;
  virtual void remove(std::span<const std::uint64_t> ids) = 0;
};

}  // namespace weeklyd::deliver
