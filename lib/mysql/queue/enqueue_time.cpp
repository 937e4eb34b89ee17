#include "mysql/queue/enqueue_time.h"

#include <chrono>

namespace weeklyd::mysql {
namespace {

/// "2027-01-01 00:00:00.25" as seconds since 1970.
std::optional<double> parse_datetime(std::string_view text) {
  namespace chrono = std::chrono;
  if (text.size() < 19) return std::nullopt;
  const auto field = [text](std::size_t at, std::size_t digits) {
    return parse_number<unsigned>(text.substr(at, digits)).value_or(0);
  };
  const chrono::year_month_day date(chrono::year(static_cast<int>(field(0, 4))),
                                    chrono::month(field(5, 2)), chrono::day(field(8, 2)));
  const auto seconds = parse_number<double>(text.substr(17));
  if (!date.ok() || !seconds) return std::nullopt;
  return static_cast<double>(chrono::sys_days(date).time_since_epoch().count()) * 86400 +
         field(11, 2) * 3600.0 + field(14, 2) * 60.0 + *seconds;
}

}  // namespace

ServerTime ServerTime::from(const Record& answer) {
  return {.utc = parse_datetime(answer.text(0)).value_or(0),
          .local = parse_datetime(answer.text(1)).value_or(0)};
}

bool can_hold_enqueue_time(const Type& type) {
  return type.is_number() || type.family == Family::Timestamp || type.family == Family::DateTime;
}

std::optional<std::size_t> find_enqueue_column(const Columns& columns,
                                               const config::ColumnRules& rules) {
  return find_column(columns, rules.enqueued_at.value_or("enqueued_at"));
}

double seconds_in(Value value, const Type& type) {
  if (!value || !can_hold_enqueue_time(type)) return 0;
  return (type.is_number() ? parse_number<double>(*value) : parse_datetime(*value)).value_or(0);
}

}  // namespace weeklyd::mysql
