#pragma once

#include <functional>
#include <stop_token>

#include "core/rows.h"
#include "core/units.h"
#include "deliver/shape.h"

namespace weeklyd::deliver {

/// The oldest rows of a queue, oldest first. They are still in it.
struct Window {
  RowBuffer rows;
  /// For each row, the same number of bytes, which are equal for two rows only if the rows are.
  std::string fingerprints{};
  bool more = false;  ///< Rows may have been left unread.
  /// For each row, if the queue has a column for it: seconds on the server's clock, or 0.
  std::vector<double> enqueued_at{};
  double server_time = 0;
  TimePoint read_at{};  ///< When that clock showed `server_time`.
  /// For each row, its primary key as the queue stores it, if `rows` has that in another form.
  std::optional<RowBuffer> stored_keys{};

  [[nodiscard]] std::size_t bytes() const {
    return Rows(rows).bytes() + fingerprints.size() +
           (stored_keys ? Rows(*stored_keys).bytes() : 0);
  }
  /// Of some of its rows, which are not none.
  [[nodiscard]] std::string_view fingerprints_of(Rows some) const {
    const std::size_t each = fingerprints.size() / rows.size();
    return std::string_view(fingerprints).substr(some.offset() * each, some.size() * each);
  }
};

/// Shown the first few MiB of a large window while the rest is still coming. They are valid during
/// the call, which must be brief, and only the window itself vouches for them.
using Preview = std::function<void(Rows)>;

/// Seconds from `enqueued_at` to `now`. Empty if it is 0, or too far ahead to be a real time.
inline std::optional<double> age_of(double enqueued_at, double now) {
  // A producer's clock may run a little ahead, and a whole-second column rounds up.
  constexpr double kMostAhead = 60;
  if (enqueued_at <= 0 || enqueued_at > now + kMostAhead) return std::nullopt;
  return std::max(now - enqueued_at, 0.0);
}

/// Chooses how many rows to ask for, so that a window comes close to its budget of bytes.
class WindowSize {
 public:
  static constexpr std::size_t kMostRows = 100'000;

  /// `queues` share the memory of one pipeline.
  explicit WindowSize(std::size_t queues) : budget_(std::max(13 * kMiB / queues, kMiB)) {}

  [[nodiscard]] std::size_t budget() const { return budget_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  void limit(std::size_t rows) { rows_ = std::min(rows_, rows); }
  void require(std::size_t rows) { rows_ = std::max(rows_, rows); }

  void learn(const Window& seen) {
    const std::size_t count = seen.rows.size();
    if (count == 0) return;
    const std::size_t fitting = budget_ * 9 / 10 / std::max<std::size_t>(seen.bytes() / count, 1);
    // A few rows say little about those behind them, so the size grows only when it was the limit.
    const std::size_t grown = count >= rows_ ? rows_ * 8 : rows_;
    rows_ = std::clamp<std::size_t>(std::min(fitting, grown), 1, kMostRows);
  }

 private:
  std::size_t budget_;
  std::size_t rows_ = 2'000;
};

/// A queue table, as it was defined when opened: once that changes, calls throw Outdated. It
/// borrows a session, which must hold the queue's lock for anything but depth() and read().
class Queue {
 public:
  virtual ~Queue() = default;

  [[nodiscard]] virtual Shape shape() const = 0;
  [[nodiscard]] virtual bool is_view() const = 0;
  /// From now on, reads these DATETIME columns as TIMESTAMPs.
  virtual void read_as_instants(std::span<const std::size_t> columns) = 0;

  /// The oldest rows. Throws Outdated, having lost the session, if they were far larger than `size`
  /// expected; `size` then knows better.
  virtual Window read(WindowSize& size, const Preview& preview) = 0;
  /// As read(), once a row may be there or about a second has passed. Takes no row.
  virtual Window await(WindowSize& size, const Preview& preview, const std::stop_token& stop) = 0;
  /// Rows waiting. Empty while a very deep queue is still being counted, over several calls that
  /// each take about `budget`.
  virtual std::optional<std::uint64_t> depth(Duration budget) = 0;

  /// Starts to delete rows equal to `rows`, and no more than as many. They must be the oldest of
  /// `window` not yet removed, and at most removal_limit(). Until finish_removal(), nothing else
  /// may use the session.
  virtual void start_removal(const Window& window, Rows rows) = 0;
  /// How many rows went. If fewer than asked, the rest of the window is in doubt: read again.
  virtual std::size_t finish_removal() = 0;
  [[nodiscard]] virtual std::size_t removal_limit() const = 0;

  /// Throws unless rows could be removed, and no row of another table would go with them.
  virtual void rehearse_removal() = 0;
  /// Throws unless the queue's own means of waiting are installed. It touches no row.
  virtual void rehearse_wait() {}
};

/// Up to `count` of the oldest rows, and fewer if they are large.
inline Window read_oldest(Queue& queue, std::size_t count) {
  // The first few show how many will fit.
  WindowSize size(1);
  size.limit(std::min(count, 2UZ));
  for (;;) {
    const std::size_t asked = size.rows();
    Window window = queue.read(size, [](Rows /*first*/) {});
    size.limit(count);
    if (window.rows.size() < asked || size.rows() <= asked) return window;
  }
}

}  // namespace weeklyd::deliver
