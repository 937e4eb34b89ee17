#pragma once

#include "core/env.h"
#include "deliver/interfaces/hosts.h"
#include "deliver/loop.h"

/// The two ways in which dead letters are a source.
namespace weeklyd::deliver {

/// Tries again the dead letters that may only have come too early. Borrows its arguments.
class AutomaticRetry {
 public:
  AutomaticRetry(Env& env, Connections& connections, Throttle& throttle, DeadLetters& letters,
                 Loop& loop)
      : env_(env), connections_(connections), throttle_(throttle), letters_(letters), loop_(loop) {}

  /// Tries those that are due, and wastes a fifth of the time at most on those that are refused.
  /// Returns how many arrived. A parent may be waiting in a journal, so no letter is given up soon
  /// after the `last_rewind`.
  std::size_t step(Tables& tables, std::optional<TimePoint> last_rewind);

 private:
  /// Each returns how many arrived.
  std::size_t retry_due(Tables& tables, TimePoint start, Duration& wasted);
  std::size_t retry(Tables& tables, const LetterIds& ids);
  std::size_t retry(const LetterBatch& letters, Writer& writer);
  void give_up_on_old(std::optional<TimePoint> last_rewind);

  Env& env_;
  Connections& connections_;
  Throttle& throttle_;
  DeadLetters& letters_;
  Loop& loop_;
  TimePoint due_;
  Backoff backoff_{100ms, 1min, 1};  ///< While steps fail.
  std::size_t at_once_ = 4;          ///< As many as can be refused in a moment.
};

struct RetryRequest {
  LetterFilter filter{};
  /// Write also where nothing shows that the destination's row is the older one.
  bool overwrite = false;
  /// A correction may give a letter the key of a row that is already there.
  bool take_keys = false;
  /// If it is set, it gives the row to write in place of a letter's. It throws
  /// std::invalid_argument to keep that letter.
  std::function<RowBuffer(Rows row, const Shape& queue)> correct{};
  std::function<void(std::size_t count)> on_delivered;
  /// The reason may quote the row.
  std::function<void(std::uint64_t id, const std::string& reason)> on_kept;
};

/// Writes dead letters to the destination, oldest first, and removes each after its commit. The
/// queue's consumer stands by meanwhile. After a throw, the letters that are left can be retried.
void retry_letters(Env& env, Hosts& hosts, const config::Pipeline& pipeline,
                   const config::Queue& queue, const RetryRequest& request);

}  // namespace weeklyd::deliver
