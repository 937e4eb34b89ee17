#pragma once

#include <stop_token>

#include "deliver/shape.h"
#include "deliver/window.h"

namespace weeklyd::deliver {

/// A queue table, as it was defined when opened: once that changes, calls throw Outdated. It
/// borrows a session, which must hold the queue's lock for anything but depth().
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

}  // namespace weeklyd::deliver
