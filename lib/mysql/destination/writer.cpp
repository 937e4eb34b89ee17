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

/// A new name for each statement: going back to an older savepoint would undo rows counted as
/// written.
std::string savepoint(std::size_t number) { return fmt::format("SAVEPOINT s{};", number); }

/// A table, column, default or grant is missing: perhaps one that only a trigger needs.
bool may_come_from_a_trigger(const Error& error) {
  constexpr auto kCodes = std::to_array<unsigned>({1054, 1142, 1143, 1146, 1364});
  return std::ranges::contains(kCodes, error.code());
}

/// In words for people, and with no value in its summary.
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
  const std::string& message = error.origin().message;
  for (const Copy& copy : mapping.copies) {
    const std::string& name = copy.to.name;
    if (message.contains("olumn '" + name + "'") || message.contains(".`" + name + "` at row")) {
      return {error.kind(), fmt::format("{}, in column {}", error.what(), name), error.origin()};
    }
  }
  return error;
}

}  // namespace

Writer::Writer(Connection& connection, const Shape& source, const config::Destination& to)
    : connection_(connection),
      definitions_(connection, to.names()),
      layout_(connection, source, to),
      plan_{.definition = definitions_.text(),
            .transactional = layout_.tables()[0].transactional,
            .routes = to.routes()},
      equal_(source.equal),
      names_tables_(to.tables.size() > 1 || to.unmatched == config::Unmatched::Skip) {
  layout_.require_sound();
  plan_.instants = layout_.instants();
  for (const Mapping& mapping : layout_.mappings()) {
    tables_.emplace_back(mapping, definitions_.zone());
    const Copy& last = mapping.copies.back();
    plan_.tables.push_back({.name = mapping.table,
                            .deletes = mapping.delete_when.has_value(),
                            .counted_key = mapping.counted_key.has_value(),
                            .version = last.version ? std::optional(last.index) : std::nullopt,
                            .version_type = last.to.type,
                            .cascades_to = definitions_.cascading_from(mapping.table)});
  }
}

Attempt Writer::write(Rows rows, std::size_t most_refusals) {
  if (connection_.resume()) early_.reset();
  if (!plan_.transactional) verify();
  const auto routing = std::make_shared<const Routing>(route(rows));
  sends_ = 0;
  rehearsed_ = verified_ = false;
  Attempt attempt{.busy = routing->busy,
                  .requests = routing->requests,
                  .started_early = early_.has_value(),
                  .routing = routing};
  deliver::Splitter splitter(routing->size());
  while (attempt.rows < routing->size() && attempt.refusals.size() < most_refusals) {
    if (const Refusal* failure = routing->failure(attempt.rows)) {
      attempt.refusals.push_back(*failure);
      ++attempt.rows;
      continue;
    }
    const TimePoint start = Clock::now();
    const Sent sent =
        send({*routing, attempt.rows, std::min(splitter.next(), routing->size() - attempt.rows)});
    if (sent.refusal) {
      splitter.refused(sent.rows);
      if (sent.rows > 1) continue;
      attempt.refusals.push_back(*sent.refusal);
    } else {
      splitter.accepted(sent.rows);
      attempt.busy += Clock::now() - start;
      attempt.requests += sent.requests;
    }
    attempt.rows += sent.rows;
  }
  cancel_early();
  if (sends_ == 0) connection_.run("BEGIN");
  if (!verified_) definitions_.require_unchanged(connection_.run(definitions_.sql(true)));
  return attempt;
}

void Writer::start_early(Rows rows) {
  if (!plan_.transactional || !layout_.plain() || rows.empty()) return;
  sends_ = 0;
  if (auto requests = compose({Routing(rows), 0, rows.size()})) {
    try {
      connection_.send(requests->list[0].sql);
    } catch (const Error&) {
      return;  // The connection is lost, which write() will find at a better time.
    }
    early_ = std::move(requests->list[0].sql);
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

std::expected<Writer::Requests, Refusal> Writer::compose(Range range) const {
  const Routing& routing = range.routing;
  range.count = routing.writable(range.first, range.count, kStatementBytes);
  for (std::size_t row = 0; row < range.count; ++row) {
    for (std::size_t table = 0; table < tables_.size(); ++table) {
      const Rows values = routing.in(table, range.first + row);
      const auto objection = values.empty() ? std::nullopt : tables_[table].objection(values, 0);
      if (objection && row == 0)
        return std::unexpected(
            explain(range.first, table, bad_row(code::kValueChanged, *objection)));
      if (objection) range.count = row;
    }
  }

  std::vector<Request> requests = {{sends_ == 0 ? "BEGIN;" : ""}};
  if (plan_.transactional) requests[0].sql += savepoint(sends_);
  for (const deliver::Step& step : routing.steps(range.first, range.count, definitions_.order())) {
    const auto special = range.special.find(step.table);
    if (special != range.special.end() && !special->second) continue;
    if (range.count == 1 && requests.back().table) requests.emplace_back();
    if (append(requests, special == range.special.end() ? tables_[step.table] : *special->second,
               step))
      continue;
    if (range.count > 1) return compose({routing, range.first, range.count / 2});
    return std::unexpected(explain(
        range.first, step.table,
        bad_row(code::kPacketTooLarge,
                fmt::format("a row of {} bytes does not fit the destination's max_allowed_packet",
                            step.rows.bytes()))));
  }
  const bool verifying = range.first + range.count == routing.size();
  if (verifying) requests.back().sql += definitions_.sql(!requests.back().table);
  if (requests.back().sql.empty()) requests.back().sql = "DO 0";
  return Requests{std::move(requests), range.count, verifying};
}

bool Writer::append(std::vector<Request>& requests, const Statements& statements,
                    const deliver::Step& step) const {
  const std::size_t limit = connection_.statement_limit() - verification_bytes_;
  for (Rows rest = step.rows; !rest.empty();) {
    std::string& sql = requests.back().sql;
    std::size_t count = statements.append(sql, rest, std::min(limit, 2 * kStatementBytes));
    if (count == 0 && requests.back().table) {
      requests.emplace_back();
      continue;
    }
    if (count == 0) count = statements.append(sql, rest.take(1), limit);
    if (count == 0) count = statements.append(sql, rest.take(1), limit, ValueSql::Use::LargeWrite);
    if (count == 0) return false;
    requests.back().table = step.table;
    rest = rest.drop(count);
  }
  return true;
}

Writer::Sent Writer::send(const Range& range) {
  verified_ = false;
  const auto composed = compose(range);
  if (!composed) return {1, composed.error()};
  const auto& [requests, rows, verifying] = *composed;
  if (early_ != requests[0].sql) cancel_early();
  const std::size_t number = sends_++;
  for (const Request& request : requests) {
    try {
      if (!std::exchange(early_, std::nullopt)) connection_.send(request.sql);
      const std::vector<Result> reply = connection_.receive();
      if (verifying && &request == &requests.back()) definitions_.require_unchanged(reply);
    } catch (const Error& error) {
      if (!request.table) throw;
      const std::size_t table = *request.table;
      const Refusal refusal = explain(range.first, table, undo(number, error));
      const bool by_spelling =
          failed_guard(error) == Guard::OwnKey && !range.special.contains(table) &&
          std::ranges::any_of(tables_[table].mapping().copies, &Copy::merges_keys);
      return rows == 1 && by_spelling ? settle_spelling(range, refusal) : Sent{rows, refusal};
    }
  }
  verified_ = verifying;
  return {rows, std::nullopt, requests.size()};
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
  return suspect ? error.as(ErrorClass::Unclear) : error;
}

Writer::Sent Writer::settle_spelling(Range row, const Refusal& clash) {
  const std::size_t table = clash.table.value();
  const Statements& statements = tables_[table];
  const Rows values = row.routing.in(table, row.first);
  const std::vector<Record> found = connection_.rows(statements.find_spelling(values, 0));
  std::size_t part = 0;
  const bool same_key =
      !found.empty() && std::ranges::all_of(statements.mapping().copies, [&](const Copy& copy) {
        if (!copy.merges_keys()) return true;
        const std::string theirs = found[0].text(part++);
        const std::string_view ours = values.value(0, copy.index).value_or("");
        return theirs == ours || (equal_ && equal_(copy.from, theirs, ours));
      });
  if (!same_key && !statements.deletes(values, 0)) return {1, clash};
  row.count = 1;
  row.special.emplace(table,
                      same_key ? std::optional(statements.trusting_collation()) : std::nullopt);
  return send(row);
}

Refusal Writer::explain(std::size_t row, std::size_t table, const Error& error) const {
  const Mapping& mapping = tables_[table].mapping();
  const Error plain = in_plain_words(error, mapping);
  return {row, names_tables_ ? plain.about("table " + mapping.table) : plain, table};
}

void Writer::rehearse() {
  for (const Statements& table : tables_) {
    for (const std::string& sql : table.samples()) mysql::rehearse(connection_, sql);
  }
}

}  // namespace weeklyd::mysql
