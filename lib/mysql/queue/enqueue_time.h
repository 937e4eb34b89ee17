#pragma once

#include "config/config.h"
#include "core/column.h"
#include "mysql/client/result.h"

/// How long a row has waited, by the queue server's own clock.
namespace weeklyd::mysql {

/// The queue server's time, as seconds since 1970 on a UTC clock and on its wall clock.
struct ServerTime {
  double utc = 0;
  double local = 0;

  static constexpr std::string_view kQuery =
      "SELECT NOW(/*!50604 6*/), CONVERT_TZ(NOW(/*!50604 6*/), '+00:00', @@global.time_zone)";
  static ServerTime from(const Record& answer);
  /// On the clock that a column of this type counts by.
  [[nodiscard]] double like(const Type& type) const {
    return type.family == Family::DateTime ? local : utc;
  }
};

/// Whether a column of this type can say when a row was queued. Numbers count seconds since 1970.
bool can_hold_enqueue_time(const Type& type);

/// The column that the configuration names for it or, by default, the one called enqueued_at.
std::optional<std::size_t> find_enqueue_column(const Columns& columns,
                                               const config::ColumnRules& rules);

/// The time in `value`, as seconds since 1970. It is 0 for NULL, and for what is no time.
double seconds_in(Value value, const Type& type);

}  // namespace weeklyd::mysql
