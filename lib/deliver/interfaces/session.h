#pragma once

#include <functional>
#include <optional>

#include "core/clock.h"
#include "core/error.h"

namespace weeklyd::deliver {

/// Called several times a second while a server is awaited. It may throw to give up.
using OnWait = std::function<void()>;

/// One connection to a server, for one thread at a time. Calls through it throw Error. It never
/// reconnects: locks and transactions would vanish unnoticed. The server ends it if it is silent
/// for the server's `timeout`, which frees the locks of a dead daemon.
class Session {
 public:
  virtual ~Session() = default;

  /// Cheap enough to call often, also from an OnWait. A failure is thrown by the next real call.
  virtual void keep_alive() = 0;
  /// From an OnWait: since when a call has been waiting for the server, if one is.
  [[nodiscard]] virtual std::optional<TimePoint> waiting_since() const = 0;
  /// When the last request went out, if a transaction may be open.
  [[nodiscard]] virtual std::optional<TimePoint> in_transaction_since() const = 0;
  /// From an OnWait: has the transaction rolled back. So that nobody takes a later commit for that
  /// transaction's, calls then throw Interrupted until Destination::roll_back().
  virtual void interrupt() = 0;
  /// Whether any call has failed, which leaves the session's state in doubt.
  [[nodiscard]] virtual bool failed() const = 0;
  /// After a call was refused: rolls back, so that the session is known to be sound again. Throws
  /// `error` if it is of a kind that calls for another connection.
  virtual void recover_from(const Error& error) = 0;
  /// Equal for two sessions in the same database of the same server, however they reached it.
  [[nodiscard]] virtual const std::string& place() const = 0;
};

}  // namespace weeklyd::deliver
