#pragma once

#include <functional>

#include "core/units.h"
#include "mysql/client/table.h"
#include "mysql/queue/enqueue_time.h"
#include "mysql/queue/projection.h"

namespace weeklyd::mysql {

/// The oldest rows of a queue, oldest first. They are still in it.
struct Window {
  RowBuffer rows;
  std::string fingerprints{};  ///< One for each row; see Projection.
  bool more = false;           ///< Rows may have been left unread.
  ServerTime server_time{};
  TimePoint read_at{};  ///< When the server's clock showed `server_time`.

  [[nodiscard]] std::size_t bytes() const { return Rows(rows).bytes() + fingerprints.size(); }
  /// Of some of its rows.
  [[nodiscard]] std::string_view fingerprints_of(Rows some) const {
    constexpr std::size_t kEach = Projection::kMatchBytesPerRow;
    return std::string_view(fingerprints).substr(some.offset() * kEach, some.size() * kEach);
  }
};

/// Chooses how many rows to ask for, so that a window comes close to its budget of bytes.
class WindowSize {
 public:
  static constexpr std::size_t kMostRows = 100'000;

  /// `queues` share the memory of one pipeline.
  explicit WindowSize(std::size_t queues) : budget_(std::max(18 * kMiB / queues, kMiB)) {}

  [[nodiscard]] std::size_t budget() const { return budget_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  void learn(const Window& seen);
  void limit(std::size_t rows) { rows_ = std::min(rows_, rows); }
  void require(std::size_t rows) { rows_ = std::max(rows_, rows); }

 private:
  std::size_t budget_;
  std::size_t rows_ = 2'000;
};

/// A look at the head of a queue.
struct Head {
  std::size_t mean_row_bytes = 0;
  std::optional<double> age{};  ///< Seconds, if the row says when it was queued.
  std::string identity{};       ///< Changes when the oldest row does.
};

/// A DELETE, made ready while the server is busy with the one before.
struct Removal {
  std::string sql;
  std::size_t rows;
};

/// `show_definition` is a statement for definition_in(), and `definition` its answer.
struct Description {
  Table table;
  std::string show_definition;
  Result definition;
};

/// A queue table, as it was defined when opened: once that changes, calls throw Outdated.
/// It borrows one connection, which must hold the queue's Lock for anything but depth() and
/// head(), and must be dropped if it fails.
class Queue {
 public:
  /// Shown the first few MiB of a large window while the rest is still coming. They are valid
  /// during the call, which must be brief, and only read() returning vouches for them.
  using Preview = std::function<void(Rows)>;

  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  virtual ~Queue() = default;

  [[nodiscard]] const std::string& name() const { return table().name; }
  [[nodiscard]] Connection& connection() const { return connection_; }
  [[nodiscard]] bool is_view() const { return table().engine.empty(); }
  /// The columns as read() returns them.
  [[nodiscard]] const Columns& columns() const { return *projection_.columns(); }
  /// The column that only gives the rows their order, if there is one.
  [[nodiscard]] virtual std::optional<std::size_t> sequence_column() const = 0;
  /// From now on, reads these DATETIME columns as TIMESTAMPs.
  void read_as_instants(std::span<const std::size_t> columns);

  /// Throws Outdated, having lost the connection, if the rows were far larger than `size`
  /// expected; `size` then knows better.
  Window read(WindowSize& size, const Preview& preview) { return read_after({}, size, preview); }

  /// As read(), once a row may be there or about a second has passed. Takes no row.
  virtual Window await(WindowSize& size, const Preview& preview, const std::stop_token& stop) = 0;

  /// `rows` must be the oldest of `window` not yet removed, and at most removal_limit() of them.
  [[nodiscard]] Removal prepare_removal(const Window& window, Rows rows) const;
  [[nodiscard]] std::size_t removal_limit() const;
  /// Starts to delete rows equal to those given, and no more than as many. Until
  /// finish_removal(), nothing else may use the connection.
  void start_removal(const Removal& removal);
  /// How many rows went. If fewer than asked, the rest of the window is in doubt: read again.
  std::size_t finish_removal();

  /// Rows waiting. Empty while a very deep queue is still being counted, over several calls that
  /// each take about `budget`.
  virtual std::optional<std::uint64_t> depth(Duration budget) = 0;
  /// Whether a depth() of 0 shows that it is empty.
  [[nodiscard]] virtual bool sure_when_empty() const { return false; }

  /// Empty if no row is to be seen.
  std::optional<Head> head(std::optional<std::size_t> enqueue_column);

  /// Throws unless rows could be read.
  void rehearse_read();

  /// Throws unless rows could be removed, and no row of another table would go with them.
  virtual void rehearse_removal();

  /// Tests that the queue's own means of waiting are installed, without touching a row.
  virtual void rehearse_wait() {}

 protected:
  Queue(Connection& connection, Description description);

  [[nodiscard]] const Table& table() const { return description_.table; }
  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] std::string quoted_name() const;

  /// Runs `preamble` and reads a window, in one transaction and one round trip.
  Window read_after(std::span<const std::string> preamble, WindowSize& size,
                    const Preview& preview);
  [[nodiscard]] Window empty_window() const { return {.rows = RowBuffer(projection_.columns())}; }

 private:
  /// What follows the table's name to get its rows oldest first.
  [[nodiscard]] virtual std::string oldest_first() const = 0;
  /// Deletes `rows`, and only where `guard` holds.
  [[nodiscard]] virtual std::string delete_statement(Rows rows, const std::string& guard) const = 0;

  void require_unchanged(const Result& definition) const;

  Connection& connection_;
  Description description_;
  std::string definition_;
  Projection projection_;
};

/// Opens the queue as its configured type or, by default, as its table's engine says. Throws
/// Error if it cannot be drained safely, as when it has a column that `rules` do not ignore and
/// the user may not see.
std::unique_ptr<Queue> open(Connection& connection, const config::Queue& config,
                            const config::ColumnRules& rules);

}  // namespace weeklyd::mysql
