#include "mysql/destination/composer.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/units.h"
#include "deliver/interfaces/writer.h"
#include "mysql/client/sql.h"

namespace weeklyd::mysql {
namespace {

using deliver::Step;

/// Larger requests are no faster, and take more memory on both sides.
constexpr std::size_t kRequestBytes = 3 * kMiB;

/// For a ROLLBACK TO that the Writer may put first.
constexpr std::size_t kRoomForUndo = 64;

Error in_plain_words(const Error& error, const Mapping& mapping) {
  if (const auto guard = failed_guard(error)) {
    if (guard == Guard::KeyKept)
      return bad_row(
          code::kValueChanged,
          "in the destination's time zone or character set, the key would be the same as another");
    if (guard == Guard::Member)
      return bad_row(code::kValueChanged, "a value is not spelt as the column's members are");
    return bad_row(code::kDuplicateKey,
                   std::string(guard == Guard::SameRow
                                   ? deliver::kReusedNumber
                                   : "the row clashes with a different row on a unique key"));
  }
  // The summary lost the column's name along with the values. Ours are safe to put back.
  for (const Copy& copy : mapping.copies) {
    const std::string& name = copy.to.name;
    if (names_column(error, name))
      return {error.kind(), fmt::format("{}, in column {}", error.what(), name), error.origin()};
  }
  return error;
}

/// Before MySQL 5.7.22, VALUES() of a BLOB or a TEXT makes the server write to memory that it has
/// freed.
Mapping safe_for(const Connection& connection, Mapping mapping) {
  const bool faulty = connection.flavour() == Flavour::MySql && connection.version() < 5'07'22;
  for (Copy& copy : mapping.copies) {
    const std::string& base = copy.to.type.base;
    const bool in_its_row = base.ends_with("char") || base.ends_with("binary") || base == "enum" ||
                            base == "set" || base == "json";
    copy.by_variable = faulty && copy.to.type.is_string() && !in_its_row;
  }
  return mapping;
}

/// Some MariaDB releases run a trigger wrongly for an array. Holding the tables keeps one from
/// being added before the commit.
std::string no_trigger_sql(const std::vector<Table>& tables) {
  std::string sql;
  for (const Table& table : tables) {
    sql += fmt::format(
        "{};SELECT {} FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = DATABASE() AND "
        "EVENT_OBJECT_TABLE = {};",
        hold_sql(table.name), guard_sql(Guard::NoTrigger, "COUNT(*)"), literal(table.name));
  }
  return sql;
}

}  // namespace

std::string savepoint_sql(std::size_t number) { return fmt::format("SAVEPOINT s{};", number); }

Composer::Composer(Connection& connection, const Definitions& definitions, const Layout& layout,
                   bool names_tables)
    : connection_(connection),
      definitions_(definitions),
      layout_(layout),
      names_tables_(names_tables),
      no_trigger_sql_(no_trigger_sql(layout.tables())),
      request_limit_(connection.statement_limit() - definitions.sql(false).size() - kRoomForUndo) {
  layout.require_sound();
  for (const Mapping& mapping : layout.mappings())
    tables_.emplace_back(safe_for(connection, mapping), definitions.zone());
  for (const Statements& statements : tables_) misfits_.emplace_back(statements);
}

bool Composer::array_pays(std::size_t rows, std::size_t bytes) const {
  // It takes two more round trips than text, and a look at the triggers.
  return rows * 2us + bytes * 2ns > 2 * round_trip_ + 1ms;
}

void Composer::prepare_for(Rows rows) {
  round_trip_ = connection_.round_trip();
  if (!arrays_.empty() || !connection_.takes_arrays() || !array_pays(rows.size(), rows.bytes()))
    return;
  const bool ordinary = !definitions_.text().contains(" SYSTEM VERSIONING") &&
                        std::ranges::all_of(layout_.tables(),
                                            [this](const Table& table) {
                                              return same_name(table.engine, "InnoDB") &&
                                                     would_see_trigger(connection_, table.name);
                                            }) &&
                        !connection_.rows_unless({code::kOverflow}, no_trigger_sql_).empty();
  std::vector<std::optional<ArrayUpsert>> arrays;
  for (const Statements& table : tables_) {
    arrays.push_back(ordinary ? ArrayUpsert::prepare(connection_, table, definitions_.zone())
                              : std::nullopt);
  }
  arrays_ = std::move(arrays);
}

Requests Composer::screen(const Range& range) const {
  Requests screened;
  const auto known_refusal = [&](std::size_t row) -> std::optional<Refusal> {
    if (const Refusal* failure = range.routing.failure(row)) return *failure;
    std::optional<Refusal> refusal;
    for (std::size_t table = 0; table < tables_.size(); ++table) {
      const Rows values = range.routing.in(table, row);
      if (values.empty()) continue;
      if (const auto objection = tables_[table].objection(values, 0))
        return explain(row, table, bad_row(code::kValueChanged, *objection));
      const auto misfit = refusal || screened.misfit ? std::nullopt : misfits_[table].find(values);
      if (const Error* reason = misfit ? misfits_[table].reason(*misfit) : nullptr) {
        refusal = explain(row, table, *reason);
      } else if (misfit) {
        screened.misfit = {table, *misfit};
      }
    }
    return refusal;
  };
  const std::size_t count =
      range.routing.within(range.first, range.count, std::min(kRequestBytes, request_limit_));
  while (screened.rows < count && screened.refusals.size() < range.most_refusals) {
    if (auto refusal = known_refusal(range.first + screened.rows)) {
      screened.refusals.push_back(std::move(*refusal));
      screened.misfit.reset();
    } else if (screened.misfit) {
      if (screened.rows > 0) screened.misfit.reset();  // It will be the first of the next.
      screened.rows = std::max(screened.rows, 1UZ);
      break;
    }
    ++screened.rows;
  }
  return screened;
}

std::vector<Step> Composer::steps(const Range& range, const Requests& screened) const {
  std::vector<Step> steps;
  std::size_t first = range.first;
  const auto add_until = [&](std::size_t end) {
    steps.append_range(range.routing.steps(first, end - first, definitions_.order()));
    first = end + 1;
  };
  for (const Refusal& refusal : screened.refusals) add_until(refusal.row);
  add_until(range.first + screened.rows);
  if (definitions_.order() == deliver::Order::Free)
    std::ranges::stable_sort(steps, {}, &Step::table);
  return steps;
}

Requests Composer::compose(Range range, std::size_t savepoint) const {
  Requests requests = screen(range);
  std::vector<Request>& list = requests.list = {{savepoint == 0 ? "BEGIN;" : ""}};
  if (layout_.tables()[0].has_savepoints()) list[0].body += savepoint_sql(savepoint);
  const std::size_t opening = list[0].body.size();

  const std::vector<Step> all = steps(range, requests);
  const auto same_table = [](const Step& a, const Step& b) { return a.table == b.table; };
  for (const std::span<const Step> run : std::views::chunk_by(all, same_table)) {
    const std::size_t table = run[0].table;
    const auto special = range.special.find(table);
    if (special != range.special.end() && !special->second) continue;
    if (!range.text_only && append_array(list, run)) continue;
    if (requests.rows == 1 && list.back().table) list.emplace_back();
    const Statements& statements =
        special == range.special.end() ? tables_[table] : *special->second;
    if (std::ranges::all_of(run, [&](auto& step) { return append_text(list, statements, step); }))
      continue;
    range.count = requests.rows / 2;
    if (range.count > 0) return compose(std::move(range), savepoint);
    const std::string reason = fmt::format(
        "a row of {} bytes does not fit the destination's max_allowed_packet", run[0].rows.bytes());
    return {.rows = 1,
            .refusals = {explain(range.first, table, bad_row(code::kPacketTooLarge, reason))}};
  }
  std::erase_if(list, [&](const Request& request) { return all.empty() || request.body.empty(); });
  if (requests.has_array()) list[0].body.insert(opening, no_trigger_sql_);
  requests.verifying = !list.empty() && range.first + requests.rows == range.routing.size();
  if (!requests.verifying) return requests;
  if (list.back().is_array) list.emplace_back();
  list.back().body += definitions_.sql(!list.back().table);
  return requests;
}

bool Composer::append_array(std::vector<Request>& requests, std::span<const Step> steps) const {
  const std::size_t table = steps[0].table;
  if (arrays_.empty() || !arrays_[table]) return false;
  std::size_t rows = 0;
  std::size_t bytes = 0;
  for (const Step& step : steps) {
    rows += step.rows.size();
    bytes += step.rows.bytes();
  }
  if (!array_pays(rows, bytes) || requests[0].body.size() + no_trigger_sql_.size() > request_limit_)
    return false;
  auto body = arrays_[table]->bind(steps);
  if (!body || body->size() > request_limit_) return false;
  requests.push_back({std::move(*body), table, true});
  return true;
}

bool Composer::append_text(std::vector<Request>& requests, const Statements& statements,
                           const Step& step) const {
  if (requests.back().is_array) requests.emplace_back();
  for (Rows rest = step.rows; !rest.empty();) {
    std::string& sql = requests.back().body;
    std::size_t count = statements.append(sql, rest, std::min(request_limit_, kRequestBytes));
    if (count == 0 && requests.back().table) {
      requests.emplace_back();
      continue;
    }
    if (count == 0) count = statements.append(sql, rest.take(1), request_limit_);
    if (count == 0)
      count = statements.append(sql, rest.take(1), request_limit_, ValueSql::Use::LargeWrite);
    if (count == 0) return false;
    requests.back().table = step.table;
    rest = rest.drop(count);
  }
  return true;
}

Refusal Composer::explain(std::size_t row, std::size_t table, const Error& error) const {
  const Mapping& mapping = tables_[table].mapping();
  const Error plain = in_plain_words(error, mapping);
  return {row, names_tables_ ? plain.about("table " + mapping.table) : plain, table};
}

}  // namespace weeklyd::mysql
