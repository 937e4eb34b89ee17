#include "mysql/destination/row_query.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "mysql/client/sql.h"
#include "mysql/destination/expression_sql.h"

namespace weeklyd::mysql {
namespace {

constexpr std::string_view kEnter =
    "SET @zone = @@time_zone, @mode = @@sql_mode, time_zone = @@global.time_zone, sql_mode = "
    "'ERROR_FOR_DIVISION_BY_ZERO', character_set_connection = utf8mb4, sql_notes = 0, "
    "div_precision_increment = 9";
constexpr std::string_view kLeave =
    "ROLLBACK; SET time_zone = @zone, sql_mode = @mode, character_set_connection = utf8, sql_notes "
    "= 1";
/// The place of the SELECT among the statements.
constexpr std::size_t kSelect = 2;

bool is_text(const Type& type) { return type.family == Family::Text && type.charset != "binary"; }

/// A derived table with a column `n`: `count` numbers from `first`, `step` apart.
std::string numbers_sql(std::size_t first, std::size_t step, std::size_t count) {
  std::string sql = fmt::format("(SELECT {} n", first);
  for (std::size_t i = 1; i < count; ++i)
    sql += fmt::format(" UNION ALL SELECT {}", first + i * step);
  return sql + ')';
}

/// What the ALTER that added `column` gave the rows that were in the queue.
Value value_before(const Column& column) {
  if (column.default_value && !column.type.is_temporal()) return *column.default_value;
  if (column.nullable) return std::nullopt;
  return column.type.is_string() ? "" : "0";
}

/// Whether a steady expression has failed for want of memory or room, and not for its row.
bool is_shortage(unsigned code) {
  constexpr auto kCodes =
      std::to_array<unsigned>({3, 5, 1004, 1037, 1038, 1041, 1105, 1135, 1436, 4082});
  return std::ranges::contains(kCodes, code);
}

/// A subquery with several rows, an overflow, or on MySQL a document, path or text that is not
/// valid.
bool is_about_a_value(unsigned code, Flavour flavour) {
  constexpr auto kOfMySql =
      std::to_array<unsigned>({3141, 3143, 3146, 3156, 3157, 3669, 3854, 3903, 3966, 3967});
  return code == 1242 || code == 1411 || code == code::kOverflow ||
         (flavour == Flavour::MySql && std::ranges::contains(kOfMySql, code));
}

}  // namespace

RowQuery::RowQuery(Connection& connection, const deliver::Shape& source)
    : connection_(connection), columns_(source.columns), stored_(columns_.size()) {
  for (const Column& column : source.present_columns.value_or(Columns())) {
    if (!find_column(source.columns, column.name)) columns_.push_back(column);
  }
  collations_.resize(columns_.size());
}

std::string RowQuery::typed_sql(const Column& column, const std::string& text) const {
  const Type& type = column.type;
  const auto cast = [&](const std::string& to) { return fmt::format("CAST({} AS {})", text, to); };
  const unsigned scale = type.scale.value_or(0);
  const std::string name = ' ' + quote_name(column.name);
  const std::string datetime = cast(fmt::format("DATETIME({})", scale));
  switch (type.family) {
    case Family::Integer:
      return cast(type.is_unsigned ? "UNSIGNED" : "SIGNED") + name;
    case Family::Decimal:
      return cast(fmt::format("DECIMAL({},{})", type.size, scale)) + name;
    case Family::Real:
      return fmt::format("({} * 1e0){}", text, name);
    case Family::Date:
      return cast("DATE") + name;
    case Family::Time:
      return cast(fmt::format("TIME({})", scale)) + name;
    case Family::DateTime:
      return datetime + name;
    case Family::Timestamp:
      return fmt::format("IF({0} < '1', {1}, CONVERT_TZ({1}, '+00:00', @@time_zone)){2}, {1} {3}",
                         text, datetime, name, utc_name_of(column));
    default:
      return (type.base == "json" && connection_.flavour() == Flavour::MySql ? cast("JSON")
                                                                             : text) +
             name;
  }
}

const std::string& RowQuery::collation_sql(std::size_t input) {
  std::string& sql = collations_[input];
  const Column& column = columns_[input];
  if (!sql.empty() || !is_text(column.type)) return sql;
  // Values in utf8mb3 are sent as utf8mb4.
  const std::string charset = column.type.charset == "utf8mb3" ? "utf8mb4" : column.type.charset;
  std::string text = fmt::format("CONVERT('' USING {})", charset);
  if (!column.collation.empty()) {
    constexpr unsigned kUnknownCollation = 1273;
    const std::string same =
        text + " COLLATE " +
        quote_name(charset + column.collation.substr(column.collation.find('_')));
    if (!connection_.rows_unless({kUnknownCollation}, "SELECT " + same).empty()) {
      text = same;
    } else if (column.case_sensitive()) {
      text += fmt::format(" COLLATE {}_bin", charset);
    }
  }
  return sql = fmt::format(", @c{} = {}", input, text);
}

void RowQuery::append_values(std::string& sql, std::size_t input, Rows rows,
                             std::span<const std::size_t> chosen) const {
  const Column& column = columns_[input];
  sql += ", ELT(a.n + b.n";
  for (const std::size_t row : chosen) {
    const Value value = input < stored_ ? rows.value(row, input) : value_before(column);
    sql += ',';
    if (!value) {
      sql += "NULL";
    } else if (column.type.is_string()) {
      append_typed(sql, *value, column.type, Escaping::Least);
    } else {
      append_literal(sql, *value);
    }
  }
  // One more, which is never chosen, gives the type. A variable's collation counts as a column's.
  const std::string last = is_text(column.type)      ? fmt::format("@c{}", input)
                           : column.type.is_string() ? "_binary''"
                                                     : "''";
  sql += fmt::format(",{}) c{}", last, input);
}

std::string RowQuery::statements(const Select& select, Rows rows,
                                 std::span<const std::size_t> chosen) {
  std::string sql(kEnter);
  for (const std::size_t input : select.inputs) sql += collation_sql(input);
  sql += "; START TRANSACTION READ ONLY; SELECT weeklyd_row";
  for (const std::string& output : select.outputs) sql.append(", ").append(output).append(" o");
  sql += " FROM (SELECT n weeklyd_row";
  for (const std::size_t input : select.inputs)
    sql += ", " + typed_sql(columns_[input], fmt::format("c{}", input));
  sql += " FROM (SELECT a.n + b.n n";
  for (const std::size_t input : select.inputs) append_values(sql, input, rows, chosen);
  // With a single row, the server would take the table for a constant, and evaluate ahead.
  const auto side =
      std::max<std::size_t>(static_cast<std::size_t>(std::ceil(std::sqrt(chosen.size()))), 2);
  return sql +=
         fmt::format(" FROM {} a, {} b WHERE a.n + b.n <= {}) r) queue; SHOW WARNINGS; {}",
                     numbers_sql(1, 1, side), numbers_sql(0, side, side), chosen.size(), kLeave);
}

std::pair<Result, Result> RowQuery::send(const std::string& statements,
                                         const Connection::RowSink& sink) {
  invariant(!connection_.in_transaction_since(), "expressions are evaluated outside a transaction");
  try {
    std::vector<Result> results = connection_.run(statements, sink, kSelect);
    return {std::move(results.at(kSelect)), std::move(results.at(kSelect + 1))};
  } catch (const Error& error) {
    if (error.kind() != ErrorClass::Connection) connection_.run(kLeave);
    constexpr unsigned kReadOnlyTransaction = 1792;
    if (error.code() != kReadOnlyTransaction) throw;
    throw needs_person("a stored function in 'set' must not write or lock; use a trigger for that");
  }
}

Result RowQuery::rehearse(const Select& select) {
  return send(statements(select, {}, {}), {}).first;
}

std::optional<Error> RowQuery::run(const Select& select, Rows rows,
                                   std::span<const std::size_t> chosen, const Sink& sink) {
  const std::string sql = statements(select, rows, chosen);
  if (sql.size() > connection_.statement_limit())
    return bad_row(code::kPacketTooLarge,
                   "the row does not fit the destination's max_allowed_packet");
  try {
    const auto [result, warnings] = send(sql, [&](std::span<const Value> values) {
      sink(chosen[parse_number<std::size_t>(values[0].value_or("")).value() - 1],
           values.subspan(1));
    });
    if (result.warnings <= select.usual_warnings) return std::nullopt;
    const Record last =
        warnings.rows.empty() ? Record{{"", "1265", "a warning"}} : warnings.rows.back();
    return Error(ErrorClass::Row, fmt::format("the server warns (code {})", last.text(1)),
                 {.code = last.number<unsigned>(1), .message = last.text(2)});
  } catch (const Error& error) {
    if (error.kind() != ErrorClass::Row && error.kind() != ErrorClass::Unclear) throw;
    const bool of_row = select.steady ? !is_shortage(error.code())
                                      : is_about_a_value(error.code(), connection_.flavour());
    return of_row ? error.as(ErrorClass::Row) : error;
  }
}

}  // namespace weeklyd::mysql
