#include "mysql/destination/writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/units.h"
#include "deliver/refusals/splitter.h"
#include "mysql/destination/value_sql.h"

namespace weeklyd::mysql {
namespace {

/// Larger statements are no faster, and take more memory on both sides.
constexpr std::size_t kStatementBytes = kMiB;

Mapping safe_mapping(const Shape& source, const Table& table, const config::ColumnRules& rules) {
  Mapping mapping = map_columns(source, table, rules);
  for (const Finding& finding : mapping.findings) {
    if (finding.severity == Finding::Severity::Error) throw needs_person(finding.problem);
  }
  return mapping;
}

constexpr std::string_view kZoneQuery =
    "SELECT TIMESTAMPDIFF(MINUTE, UTC_TIMESTAMP(), CONVERT_TZ(UTC_TIMESTAMP(), '+00:00', "
    "@@global.time_zone))";

/// Puts the session at the present offset of the server's own zone, so that the times which
/// defaults and triggers fill in are as for any other client. Unlike a zone, an offset has no hour
/// that comes twice.
std::chrono::minutes adopt_zone(Connection& connection) {
  const std::chrono::minutes offset(connection.row(kZoneQuery).number<int>());
  if (offset <= -13h || offset > 13h) return 0min;  // Older servers take no other.
  connection.run(fmt::format("SET time_zone = '{}{}:{:02}'", offset < 0min ? '-' : '+',
                             abs(offset) / 1h, abs(offset).count() % 60));
  return offset;
}

/// Asks for what a writer's statements depend on; definition_of() reads the answer. The transaction
/// must hold the table already.
std::string definition_sql(const std::string& table) {
  return fmt::format("{};{}", show_definition(table), kZoneQuery);
}

/// The table's default times are shown in the session's zone, so that must be set first.
std::string definition_of(const std::vector<Result>& results) {
  return definition_in(results.at(results.size() - 2)) + results.back().rows.at(0).text();
}

std::vector<Result> read_definition(Connection& connection, const std::string& table) {
  std::vector<Result> results =
      connection.run(fmt::format("BEGIN;{};{};COMMIT", hold_sql(table), definition_sql(table)));
  results.pop_back();
  return results;
}

/// A new name for each statement: going back to an older savepoint would undo rows counted as
/// written.
std::string savepoint(std::size_t number) { return fmt::format("SAVEPOINT s{};", number); }

Error bad_row(unsigned code, const std::string& reason) {
  return {ErrorClass::Row, reason, {.code = code, .message = reason}};
}

/// A table, column, default or grant is missing: perhaps one that only a trigger needs.
bool may_come_from_a_trigger(const Error& error) {
  constexpr auto kCodes = std::to_array<unsigned>({1054, 1142, 1143, 1146, 1364});
  return std::ranges::count(kCodes, error.code()) > 0;
}

}  // namespace

// The definition is read first, so that a change between the two reads shows as a change later.
Writer::Writer(Connection& connection, const std::string& table, const Shape& source,
               const config::ColumnRules& rules)
    : connection_(connection),
      zone_(adopt_zone(connection)),
      plan_{.definition = definition_of(read_definition(connection, table))},
      table_(describe(connection, table)),
      statements_(safe_mapping(source, table_, rules), zone_),
      equal_(source.equal) {
  const Mapping& mapping = statements_.mapping();
  plan_.transactional = table_.transactional;
  plan_.order_matters = mapping.order_matters();
  plan_.counted_key = mapping.counted_key.has_value();
  if (mapping.copies.back().version) plan_.version = mapping.copies.back().index;
  plan_.version_type = mapping.copies.back().to.type;
  plan_.instants = mapping.instants();
}

Attempt Writer::write(Rows rows, std::size_t most_refusals) {
  if (connection_.resume()) early_.reset();
  if (!plan_.transactional) verify();
  sends_ = 0;
  rehearsed_ = verified_ = false;
  Attempt attempt{.started_early = early_.has_value()};
  deliver::Splitter splitter(rows.size());
  while (attempt.rows < rows.size() && attempt.refusals.size() < most_refusals) {
    const Rows rest = rows.drop(attempt.rows);
    const TimePoint start = Clock::now();
    const Sent sent = send(statements_, rest.take(splitter.next()), splitter.next() >= rest.size());
    if (sent.error) {
      splitter.refused(sent.rows);
      if (sent.rows == 1) attempt.refusals.push_back({attempt.rows++, *sent.error});
    } else {
      splitter.accepted(sent.rows);
      attempt.rows += sent.rows;
      attempt.busy += Clock::now() - start;
      ++attempt.requests;
    }
  }
  cancel_early();
  if (sends_ == 0) connection_.run("BEGIN");
  if (!verified_)
    require_unchanged(connection_.run(hold_sql(table_.name) + ';' + definition_sql(table_.name)));
  return attempt;
}

void Writer::start_early(Rows rows) {
  if (!plan_.transactional || rows.empty()) return;
  sends_ = 0;
  auto composed = compose(statements_, rows, true);
  if (auto* request = std::get_if<Request>(&composed)) {
    try {
      connection_.send(request->sql);
    } catch (const Error&) {
      return;  // The connection is lost, which write() will find at a better time.
    }
    early_ = std::move(request->sql);
  }
}

void Writer::cancel_early() {
  if (!std::exchange(early_, std::nullopt) || connection_.resume()) return;
  try {
    connection_.receive();
  } catch (const Error& error) {
    if (error.kind() == ErrorClass::Connection) throw;
  }
  connection_.run("ROLLBACK");
}

std::variant<Writer::Request, Error> Writer::compose(const Statements& statements, Rows rows,
                                                     bool last) const {
  if (const auto objection = statements.objection(rows, 0))
    return bad_row(code::kValueChanged, *objection);
  std::size_t fit = 1;
  while (fit < rows.size() && !statements.objection(rows, fit)) ++fit;

  std::string sql = sends_ == 0 ? "BEGIN;" : "";
  if (plan_.transactional) sql += savepoint(sends_);
  const std::string verification = definition_sql(table_.name);
  const std::size_t limit = connection_.statement_limit() - verification.size();
  std::size_t count = statements.append(sql, rows.take(fit), std::min(limit, kStatementBytes));
  if (count == 0) count = statements.append(sql, rows.take(1), limit);
  if (count == 0) count = statements.append(sql, rows.take(1), limit, ValueSql::Use::LargeWrite);
  if (count == 0) {
    return bad_row(
        code::kPacketTooLarge,
        fmt::format("a row of {} bytes does not fit the destination's max_allowed_packet",
                    rows.take(1).bytes()));
  }
  // Once the transaction holds the table, its definition cannot change before the commit.
  const bool verifying = last && count == rows.size();
  if (verifying) sql += verification;
  return Request{std::move(sql), count, verifying};
}

Writer::Sent Writer::send(const Statements& statements, Rows rows, bool last) {
  verified_ = false;
  const auto composed = compose(statements, rows, last);
  if (const auto* unfit = std::get_if<Error>(&composed)) return {1, *unfit};
  const auto& request = std::get<Request>(composed);
  if (early_ != request.sql) cancel_early();

  const std::size_t number = sends_++;
  try {
    if (!std::exchange(early_, std::nullopt)) connection_.send(request.sql);
    const std::vector<Result> results = connection_.receive();
    if (request.verifying) require_unchanged(results);
    return {request.rows, std::nullopt};
  } catch (const Error& error) {
    const Error refusal = undo(number, error);
    const bool by_spelling = failed_guard(error) == Guard::OwnKey &&
                             std::ranges::any_of(statements.mapping().copies, &Copy::merges_keys);
    return request.rows == 1 && by_spelling
               ? settle_spelling(rows.take(1), last && rows.size() == 1, refusal)
               : Sent{request.rows, refusal};
  }
}

Error Writer::undo(std::size_t number, const Error& error) {
  const bool suspect = may_come_from_a_trigger(error);
  if (!suspect && error.kind() != ErrorClass::Row && error.kind() != ErrorClass::Unclear)
    throw error;
  if (suspect && !std::exchange(rehearsed_, true)) rehearse();
  // Some failures undo the whole transaction, and with it the rows counted as written. Then the
  // savepoint is gone too, and it is no longer about one row.
  try {
    if (plan_.transactional) connection_.run("ROLLBACK TO " + savepoint(number));
  } catch (const Error& lost) {
    throw lost.kind() == ErrorClass::Unclear ? error : lost;
  }
  return explain(suspect ? error.as(ErrorClass::Unclear) : error);
}

Writer::Sent Writer::settle_spelling(Rows row, bool last, const Error& clash) {
  const std::vector<Record> found = connection_.rows(statements_.find_spelling(row, 0));
  std::size_t part = 0;
  const bool same_key =
      !found.empty() && std::ranges::all_of(statements_.mapping().copies, [&](const Copy& copy) {
        if (!copy.merges_keys()) return true;
        const std::string theirs = found[0].text(part++);
        const std::string_view ours = row.value(0, copy.index).value_or("");
        return theirs == ours || (equal_ && equal_(copy.from, theirs, ours));
      });
  if (same_key) return send(statements_.trusting_collation(), row, last);
  return {1, statements_.deletes(row, 0) ? std::nullopt : std::optional(clash)};
}

Error Writer::explain(const Error& error) const {
  const std::string& message = error.origin().message;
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
  for (const Copy& copy : statements_.mapping().copies) {
    const std::string& name = copy.to.name;
    if (message.find("olumn '" + name + "'") != std::string::npos ||
        message.find(".`" + name + "` at row") != std::string::npos) {
      return {error.kind(), fmt::format("{}, in column {}", error.what(), name), error.origin()};
    }
  }
  return error;
}

std::vector<bool> Writer::find_rivals(Rows rows) {
  std::vector<bool> found;
  deliver::Splitter splitter(rows.size());
  while (found.size() < rows.size()) {
    const Rows some = rows.drop(found.size()).take(std::min<std::size_t>(splitter.next(), 200));
    std::string sql;
    for (std::size_t row = 0; row < some.size(); ++row) {
      // A row that cannot be written has no rival.
      sql += (statements_.objection(some, row) ? "DO 0" : statements_.find_rival(some, row)) + ';';
    }
    try {
      for (const Result& result : connection_.run(sql)) found.push_back(!result.rows.empty());
      splitter.accepted(some.size());
    } catch (const Error& error) {
      // Text that the key's character set lacks cannot even be compared with it.
      if (error.code() != code::kCollationClash && error.kind() != ErrorClass::Row) throw;
      splitter.refused(some.size());
      if (some.size() == 1) found.push_back(false);
    }
  }
  return found;
}

void Writer::rehearse() {
  for (const std::string& sql : statements_.samples()) mysql::rehearse(connection_, sql);
}

void Writer::verify() { require_unchanged(read_definition(connection_, table_.name)); }

void Writer::require_unchanged(const std::vector<Result>& results) {
  if (definition_of(results) != plan_.definition) {
    throw Outdated(fmt::format("table {} has changed", table_.name));
  }
  verified_ = true;
}

}  // namespace weeklyd::mysql
