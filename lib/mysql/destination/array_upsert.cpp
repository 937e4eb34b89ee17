#include "mysql/destination/array_upsert.h"

#include <algorithm>
#include <cmath>

#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

using Kind = Array::Kind;

/// Whether a column of this type stores bytes as they come. A UUID or an address would take them
/// for its packed form.
bool is_plain_string(const Type& type) {
  constexpr auto kEndings = std::to_array<std::string_view>({"char", "text", "binary", "blob"});
  return type.base == "enum" || type.base == "set" ||
         std::ranges::any_of(kEndings, [&](auto ending) { return type.base.ends_with(ending); });
}

/// A parameter has no character set, so the column only checks its bytes, and recodes nothing.
bool needs_no_recoding(const Type& from, const Type& to) {
  const auto is_utf8 = [](const Type& type) { return type.charset.starts_with("utf8"); };
  return from.family == Family::Bytes || to.family == Family::Bytes || from.charset == to.charset ||
         (is_utf8(from) && is_utf8(to));
}

std::optional<Kind> kind_for(const Type& from, const Type& to) {
  switch (to.family) {
    case Family::Integer:
      return to.is_unsigned || to.base == "bit" ? Kind::Unsigned : Kind::Signed;
    case Family::Decimal:
      return Kind::Decimal;
    case Family::Real:
      return Kind::Double;
    case Family::DateTime:
      return from.family == Family::Timestamp ? std::nullopt : std::optional(Kind::Moment);
    case Family::Timestamp:
      return Kind::Moment;
    case Family::Date:
    case Family::Time:
      return from.family == to.family ? std::optional(Kind::Bytes) : std::nullopt;
    default:
      return from.is_string() && is_plain_string(to) && needs_no_recoding(from, to)
                 ? std::optional(Kind::Bytes)
                 : std::nullopt;
  }
}

template <typename Number>
bool add_parsed(Array& array, std::string_view text) {
  const auto number = parse_number<Number>(text);
  if (number) array.add_number(*number);
  return number.has_value();
}

}  // namespace

std::optional<ArrayUpsert> ArrayUpsert::prepare(Connection& connection,
                                                const Statements& statements,
                                                std::chrono::minutes zone) {
  ArrayUpsert upsert(statements, zone);
  for (const std::size_t index : statements.order()) {
    const Copy& copy = statements.mapping().copies[index];
    const auto kind = kind_for(copy.from.type, copy.to.type);
    if (!kind) return std::nullopt;
    upsert.kinds_.push_back(*kind);
  }
  const auto sql = statements.with_placeholders();
  return sql.and_then([&](const std::string& text) { return connection.prepare(text); })
      .transform([&](std::uint32_t number) {
        upsert.number_ = number;
        return upsert;
      });
}

std::optional<std::string> ArrayUpsert::bind(std::span<const deliver::Step> steps) const {
  const std::vector<Copy>& copies = statements_->mapping().copies;
  const std::span<const std::size_t> order = statements_->order();
  Array array(number_, kinds_);
  std::size_t bytes = 0;
  for (const deliver::Step& step : steps) bytes += step.rows.bytes();
  array.body().reserve(bytes + kinds_.size() * 8);
  for (const auto& [table, rows] : steps) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (statements_->deletes(rows, row)) return std::nullopt;
      for (std::size_t i = 0; i < order.size(); ++i) {
        const Copy& copy = copies[order[i]];
        const Value value = rows.value(row, copy.index);
        if (!value) {
          array.add_null();
        } else if (!add(array, kinds_[i], *value, copy.to.type)) {
          return std::nullopt;
        }
      }
    }
  }
  return std::move(array.body());
}

bool ArrayUpsert::add(Array& array, Kind kind, std::string_view value, const Type& to) const {
  switch (kind) {
    case Kind::Signed:
      return add_parsed<std::int64_t>(array, value);
    case Kind::Unsigned:
      return add_parsed<std::uint64_t>(array, value);
    case Kind::Double:
      return is_numeral(value) && add_parsed<double>(array, value);
    case Kind::Moment: {
      // The server's calendar and ours differ in the year 0.
      const auto moment = value.starts_with("000") ? std::nullopt : parse_datetime(value);
      if (moment) array.add_moment(*moment + (to.family == Family::Timestamp ? zone_ : 0min));
      return moment.has_value();
    }
    case Kind::Decimal:
      // With an exponent, or with more digits than a DECIMAL has, the text would be a DOUBLE.
      if (!is_numeral(value) || value.contains('e') || value.size() > 67) return false;
      break;
    case Kind::Bytes:
      break;
  }
  array.add_bytes(value);
  return true;
}

}  // namespace weeklyd::mysql
