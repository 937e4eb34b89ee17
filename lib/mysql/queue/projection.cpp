#include "mysql/queue/projection.h"

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <utility>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

/// A time that the zone skips, or that CONVERT_TZ cannot place, gets a suffix: no TIMESTAMP takes
/// it then, and the dead letter still shows it.
std::string instant_expression(const Column& column) {
  return fmt::format(
      "CASE WHEN {0} = 0 THEN CONCAT({0}) WHEN CONVERT_TZ({1}, '+00:00', @@global.time_zone) = {0} "
      "THEN CONCAT({1}) ELSE CONCAT({0}, ' local') END",
      quote_name(column.name),
      fmt::format("CONVERT_TZ({}, @@global.time_zone, '+00:00')", quote_name(column.name)));
}

/// "MpE", for the whole number M times 2 to the power of E. To scale by a power of two is exact,
/// and it takes two steps since one factor could overflow.
std::string binary_real(const Column& column) {
  return fmt::format(
      "IF({0} = 0, CONCAT({0}), CONCAT(CAST({0} * POW(2, -({1} DIV 2)) * POW(2, {1} DIV 2 - {1}) "
      "AS "
      "SIGNED), 'p', {1}))",
      quote_name(column.name),
      fmt::format("(CAST(LOG2(ABS({})) AS SIGNED) - 56)", quote_name(column.name)));
}

/// The shortest decimal that means the same as the result of binary_real().
std::string decimal_of(std::string_view real) {
  const std::size_t p = real.find('p');
  if (p == std::string_view::npos) return std::string(real);
  return fmt::to_string(std::ldexp(parse_number<double>(real.substr(0, p)).value(),
                                   parse_number<int>(real.substr(p + 1)).value()));
}

/// A string that may be long is digested first: past the packet limit, CONCAT_WS gives NULL.
bool digested(const Type& type) { return type.is_string() && type.size > 255; }

// The next two functions spell the same bytes, one on the server and one here. CONCAT_WS skips a
// NULL, hence the flag; a string may hold the separator, hence the length.

std::string fingerprint_part(const Column& column, const std::string& value) {
  const std::string flag = column.nullable ? fmt::format("ISNULL({}), ", value) : "";
  if (digested(column.type)) return fmt::format("{}MD5({})", flag, value);
  if (!column.type.is_string()) return flag + value;
  return fmt::format("{0}LENGTH({1}), CAST({1} AS BINARY)", flag, value);
}

void append_fingerprint_part(std::string& bytes, const Column& column, Value value) {
  if (column.nullable) bytes += value ? ",0" : ",1";
  if (!value) return;
  bytes += ',';
  if (digested(column.type)) {
    bytes += md5(*value);
    return;
  }
  if (column.type.is_string()) bytes.append(std::to_string(value->size())).append(1, ',');
  bytes += *value;
}

/// Since 1970; 0 for what is no time.
double seconds_of_datetime(std::string_view text) {
  const auto moment = parse_datetime(text);
  return moment ? std::chrono::duration<double>(moment->time_since_epoch()).count() : 0;
}

}  // namespace

Projection::Projection(Columns columns, std::span<const std::size_t> instants, bool short_reals) {
  std::vector<std::string> parts;
  for (const Column& column : columns) {
    stored_at_.push_back(expressions_.size());
    std::string stored = expressions_.emplace_back(exactly(quote_name(column.name), column.type));
    if (short_reals && column.type.family == Family::Real) {
      short_reals_.push_back(parts.size());
      stored_at_.back() = columns.size() + unconverted_.size();
      stored = unconverted_.emplace_back(binary_real(column));
    }
    parts.push_back(fingerprint_part(column, stored));
  }
  for (const std::size_t index : instants) {
    Column& column = columns[index];
    stored_at_[index] = columns.size() + unconverted_.size();
    unconverted_.push_back(std::exchange(expressions_[index], instant_expression(column)));
    column.type = Type::parse(fmt::format("timestamp({})", column.type.scale.value_or(0)), "");
  }
  fingerprint_ = fmt::format("CAST(MD5(CONCAT_WS(',', '', {})) AS BINARY)", join(parts, ", "));
  columns_ = std::make_shared<const Columns>(std::move(columns));
}

std::string Projection::select_list() const {
  return join(expressions_, ", ") + (unconverted_.empty() ? "" : ", ") + join(unconverted_, ", ");
}

std::string Projection::size_expression() const {
  std::vector<std::string> sizes;
  for (const std::string& value : expressions_) {
    sizes.push_back(fmt::format("IFNULL(LENGTH({}), 0)", value));
  }
  return join(sizes, " + ");
}

std::string Projection::checksum_expression() const {
  std::vector<std::string> sums;
  for (const std::string& value : expressions_) sums.push_back(fmt::format("CRC32({})", value));
  return fmt::format("CONCAT_WS(',', {})", join(sums, ", "));
}

void Projection::append_row(RowBuffer& rows, std::span<const Value> row) const {
  if (short_reals_.empty()) return rows.append(row.first(expressions_.size()));
  std::vector<Value> values(std::from_range, row.first(expressions_.size()));
  std::vector<std::string> decimals(values.size());
  for (const std::size_t column : short_reals_) {
    if (const Value real = row[stored_at_[column]])
      values[column] = decimals[column] = decimal_of(*real);
  }
  rows.append(values);
}

void Projection::append_fingerprint(std::string& fingerprints, std::span<const Value> row) const {
  // The list's own end serves as room to spell the row in, which spares an allocation for each.
  const std::size_t end = fingerprints.size();
  for (std::size_t column = 0; column < stored_at_.size(); ++column)
    append_fingerprint_part(fingerprints, (*columns_)[column], row[stored_at_[column]]);
  const std::string digest = md5(std::string_view(fingerprints).substr(end));
  fingerprints.resize(end);
  fingerprints += digest;
}

ServerTime ServerTime::from(const Record& answer) {
  return {.utc = seconds_of_datetime(answer.text(0)), .local = seconds_of_datetime(answer.text(1))};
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
  return type.is_number() ? parse_number<double>(*value).value_or(0) : seconds_of_datetime(*value);
}

}  // namespace weeklyd::mysql
