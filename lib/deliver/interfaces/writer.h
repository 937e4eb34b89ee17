#pragma once

#include <algorithm>

#include "core/clock.h"
#include "core/error.h"
#include "core/rows.h"

namespace weeklyd::deliver {

/// A row that was not written. The error's class is Row, or Unclear if the row may be blameless.
struct Refusal {
  std::size_t row;
  Error error;
};

/// What became of a batch: its first `rows` rows were written, but for the `refusals`.
struct Attempt {
  std::size_t rows = 0;
  std::vector<Refusal> refusals{};  ///< In the order of their rows.
  Duration busy{};                  ///< Spent on the statements that succeeded.
  std::size_t requests = 0;         ///< How many round trips those took.
  bool started_early = false;       ///< Then `busy` may lack the time of the first statement.

  [[nodiscard]] std::size_t accepted() const { return rows - refusals.size(); }
  /// Null if `row` was accepted.
  [[nodiscard]] const Refusal* refusal_of(std::size_t row) const {
    const auto found = std::ranges::lower_bound(refusals, row, {}, &Refusal::row);
    return found != refusals.end() && found->row == row ? &*found : nullptr;
  }
};

/// The message of a row's refusal if an earlier row has had its number from the queue's counter.
constexpr std::string_view kReusedNumber =
    "a different row already has this key, which comes from the queue's counter: the counter has "
    "started again, as after a TRUNCATE or a restart of MySQL 5.7 (if producers choose the IDs, "
    "say 'ids: producer' in the 'from' entry)";

struct Key {
  std::string image;         ///< Equal for two rows if the destination takes their keys for equal.
  std::size_t spelling = 0;  ///< If it differs for two such rows, the source may tell them apart.
};

/// Writes rows of one shape to the destination table, as that was defined when this was made. It
/// borrows the Destination's session. If a call throws, roll back or drop that.
class Writer {
 public:
  /// How the rows go into the table. Columns are numbered as in the rows.
  struct Plan {
    std::string definition{};   ///< The table's; only for comparing.
    bool transactional = true;  ///< If not, as with MyISAM, rows show as soon as they are written.
    bool order_matters = true;  ///< An older row that comes late could undo a newer one.
    bool counted_key = false;   ///< A row may replace only an equal one; see kReusedNumber.
    std::optional<std::size_t> version{};
    Type version_type{};
    std::vector<std::size_t> instants{};  ///< DATETIMEs that must be read as TIMESTAMPs.
  };

  virtual ~Writer() = default;

  [[nodiscard]] virtual const Plan& plan() const = 0;
  /// Begins a transaction and writes `rows` in it, in order, going round those that are refused.
  /// Stops early at `most_refusals`. Throws if a failure is not about a row, and Outdated if the
  /// table has changed.
  virtual Attempt write(Rows rows, std::size_t most_refusals) = 0;
  /// Sends what write() of `rows` would begin with, and does not wait. If the next write() begins
  /// with the very same, it has a head start; any other undoes it, as does cancel_early(). Until
  /// then nothing else may use the session.
  virtual void start_early(Rows rows) = 0;
  virtual void cancel_early() = 0;
  /// Outside a transaction. Throws Outdated if the table has changed.
  virtual void verify() = 0;

  [[nodiscard]] virtual bool deletes(Rows rows, std::size_t row) const = 0;
  [[nodiscard]] virtual bool same_key(Rows rows, std::size_t a, std::size_t b) const = 0;
  /// Of the first of `rows`: "id=7, name='ann'", with long values cut short.
  [[nodiscard]] virtual std::string describe_key(Rows rows) const = 0;
  /// One for each row. It may ask the server.
  virtual std::vector<Key> keys(Rows rows) = 0;
  /// For each row, whether the table has its key in a row that may be newer: there is no version,
  /// or it is the same. Outside a transaction.
  virtual std::vector<bool> find_rivals(Rows rows) = 0;
  /// For an operator, if the key is counted: what moves the counter of `queue_table`, and the rows
  /// waiting in it, past every number in the destination.
  virtual std::string renumbering(const std::string& queue_table, const Columns& columns) = 0;
};

}  // namespace weeklyd::deliver
