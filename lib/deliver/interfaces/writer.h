#pragma once

#include <algorithm>
#include <functional>

#include "deliver/routing.h"

namespace weeklyd::deliver {

/// What became of a batch: its first `rows` rows were written, but for the `refusals`.
struct Attempt {
  std::size_t rows = 0;
  std::vector<Refusal> refusals{};  ///< In the order of their rows.
  Duration busy{};                  ///< Spent on the statements that succeeded.
  std::size_t requests = 0;         ///< How many round trips those took.
  bool started_early = false;       ///< Then `busy` may include time in which a reply lay unread.

  std::shared_ptr<const Routing> routing{};  ///< Of those rows, and perhaps of more.

  [[nodiscard]] std::size_t accepted() const { return rows - refusals.size(); }
  /// Those of the accepted rows that went to no table.
  [[nodiscard]] std::size_t dropped() const {
    std::size_t count = 0;
    for (std::size_t row = 0; row < rows; ++row) count += routing->drops(row) ? 1U : 0U;
    return count;
  }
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

enum class Rival {
  Any,
  Unordered,  ///< Nothing shows which is newer: there is no version, or it is the same.
};

/// Writes rows of one shape to a destination's tables, as those were defined when this was made. It
/// borrows the Destination's session. If a call throws, roll back or drop that.
class Writer {
 public:
  /// How rows go into one table. Columns are numbered as in Routing::in().
  struct TablePlan {
    std::string name{};
    bool deletes = false;      ///< Some rows may.
    bool counted_key = false;  ///< A row may replace only an equal one; see kReusedNumber.
    std::optional<std::size_t> version{};
    Type version_type{};
    std::string cascades_to{};  ///< Another of the tables, which a deletion from this one changes.

    /// Whether an older row that comes late could undo a newer one.
    [[nodiscard]] bool order_matters() const { return deletes || !version; }
  };

  struct Plan {
    std::string definition{};   ///< Of the tables; only for comparing.
    bool transactional = true;  ///< If not, as with MyISAM, rows show as soon as they are written.
    bool routes = false;        ///< See config::Destination::routes().
    std::vector<TablePlan> tables{};
    std::vector<std::size_t> instants{};  ///< The source's DATETIMEs to be read as TIMESTAMPs.

    [[nodiscard]] bool order_matters() const {
      return std::ranges::any_of(tables, &TablePlan::order_matters);
    }
  };

  virtual ~Writer() = default;

  [[nodiscard]] virtual const Plan& plan() const = 0;
  /// Has the destination evaluate the first of `rows`: one at least, and all unless their values
  /// would take too much memory. Outside a transaction. It changes nothing.
  virtual Routing route(Rows rows) = 0;

  /// Routes `rows`, begins a transaction, and writes them in it, in order. It goes round those that
  /// any table refuses, and stops early at `most_refusals`. Throws if a failure is not about a row,
  /// and Outdated if a table has changed.
  virtual Attempt write(Rows rows, std::size_t most_refusals) = 0;

  /// Sends what write() of `rows` would begin with, and does not wait. If the next write() begins
  /// with the very same, it has a head start; any other undoes it, as does cancel_early(). Until
  /// then nothing else may use the session.
  virtual void start_early(Rows rows) = 0;
  virtual void cancel_early() = 0;
  /// Outside a transaction. Throws Outdated if a table has changed.
  virtual void verify() = 0;

  /// Of the first of `rows`: "id=7, name='ann'", with long values cut short. It asks no server.
  [[nodiscard]] virtual std::string describe_key(Rows rows) const = 0;
  /// For an operator, if a key is counted: what moves the counter of `queue_table`, and the rows
  /// waiting in it, past every number in the destination. Empty if that is not known.
  virtual std::string renumbering(const std::string& queue_table, const Columns& columns) = 0;

  // The rest take rows from Routing::in(), of the same `table`.

  [[nodiscard]] virtual bool deletes(std::size_t table, Rows row) const = 0;
  [[nodiscard]] virtual bool same_key(std::size_t table, Rows a, Rows b) const = 0;
  /// One for each row. It may ask the server.
  virtual std::vector<Key> keys(std::size_t table, Rows rows) = 0;
  /// For each row, whether the table has its key in such a row. Outside a transaction.
  virtual std::vector<bool> find_rivals(std::size_t table, Rows rows, Rival kind) = 0;
};

/// Routes all of `rows`, and shows `visit` each piece with the number of its first row.
inline void route_all(Writer& writer, Rows rows,
                      const std::function<void(const Routing&, std::size_t first)>& visit) {
  for (std::size_t first = 0; first < rows.size();) {
    const Routing routing = writer.route(rows.drop(first));
    visit(routing, first);
    first += routing.size();
  }
}

}  // namespace weeklyd::deliver
