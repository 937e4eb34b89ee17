#include "mysql/destination/writer.h"

#include "mysql/destination/spider.h"

#include <algorithm>
#include <utility>

#include "deliver/refusals/splitter.h"
#include "mysql/destination/value_sql.h"

namespace weeklyd::mysql {
namespace {

/// A table, column, default or grant is missing: perhaps one that only a trigger needs.
bool may_come_from_a_trigger(const Error& error) {
  constexpr auto kCodes = std::to_array<unsigned>({1054, 1142, 1143, 1146, 1364});
  return std::ranges::contains(kCodes, error.code());
}

/// Returns the place, from 1, of the row at which the last statement failed; 0 if it is not told.
std::size_t roll_back_to(Connection& connection, std::size_t savepoint) {
  constexpr unsigned long kTellsTheRow = 10'07'00;
  const std::string undo = "ROLLBACK TO " + savepoint_sql(savepoint);
  if (connection.flavour() != Flavour::MariaDb || connection.version() < kTellsTheRow) {
    connection.run(undo);
    return 0;
  }
  return connection.row("GET DIAGNOSTICS CONDITION 1 @row = ROW_NUMBER;" + undo + "SELECT @row")
      .number();
}

}  // namespace

Writer::Writer(Connection& connection, const Shape& source, const config::Destination& to)
    : connection_(connection),
      definitions_(connection, to.names()),
      layout_(connection, source, to),
      composer_(connection, definitions_, layout_,
                to.tables.size() > 1 || to.unmatched == config::Unmatched::Skip),
      plan_{.definition = definitions_.text(),
            .transactional = layout_.tables()[0].transactional,
            .routes = to.routes()},
      equal_(source.equal) {
  if (is_spider())
    spider::prepare_session(connection, layout_.mappings()[0], source.present_columns.has_value());
  plan_.instants = layout_.instants();
  for (const Mapping& mapping : layout_.mappings()) {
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
  if (!early_) composer_.prepare_for(rows);
  const auto routing = std::make_shared<const Routing>(route(rows));
  sends_ = 0;
  owed_undo_.reset();
  array_failed_ = text_failed_ = rehearsed_ = verified_ = false;
  Attempt attempt{.busy = routing->busy,
                  .requests = routing->requests,
                  .started_early = early_.has_value(),
                  .routing = routing};
  deliver::Splitter splitter(routing->size());
  while (attempt.rows < routing->size() && attempt.refusals.size() < most_refusals) {
    const Sent sent =
        send({*routing, attempt.rows, std::min(splitter.next(), routing->size() - attempt.rows),
              most_refusals - attempt.refusals.size(), array_failed_});
    sent.failed ? splitter.refused(sent.rows, failed_at_) : splitter.accepted(sent.rows);
    if (sent.failed && sent.rows > 1) continue;
    attempt.refusals.append_range(sent.refusals);
    attempt.busy += sent.busy;
    attempt.requests += sent.requests;
    attempt.rows += sent.rows;
  }
  if (array_failed_ && !text_failed_ && attempt.rows == routing->size()) composer_.give_up_arrays();
  cancel_early();
  if (const auto owed = std::exchange(owed_undo_, std::nullopt)) undo(owed->first, owed->second);
  if (sends_ == 0) connection_.run("BEGIN");
  if (!verified_) definitions_.require_unchanged(connection_.run(definitions_.sql(true)));
  return attempt;
}

void Writer::start_early(Rows rows) {
  if (!plan_.transactional || !layout_.plain() || rows.empty()) return;
  Early early{Clock::now()};
  try {
    composer_.prepare_for(rows);
    const Routing routing(rows);
    for (Request& request : composer_.compose({routing, 0, rows.size(), rows.size()}, 0).list) {
      if (!early.requests.empty()) connection_.receive();
      transmit(early.requests.emplace_back(std::move(request)));
      if (early.requests.back().table) break;
    }
    if (early.requests.empty()) return;
  } catch (const Error&) {
    early.failure = std::current_exception();  // For write(), which is a better time.
  }
  early_ = std::move(early);
}

void Writer::cancel_early() {
  if (!early_) return;
  if (connection_.resume()) return early_.reset();
  try {
    receive();
  } catch (const Error& error) {
    if (error.kind() == ErrorClass::Connection) throw;
  }
  connection_.run("ROLLBACK");
}

void Writer::transmit(const Request& request) {
  request.is_array ? connection_.send_array(request.body) : connection_.send(request.body);
}

std::vector<Result> Writer::receive() {
  if (const auto early = std::exchange(early_, std::nullopt); early && early->failure)
    std::rethrow_exception(early->failure);
  return connection_.receive();
}

Writer::Sent Writer::send(const Range& range) {
  verified_ = false;
  Requests requests = composer_.compose(range, sends_);
  std::vector<Request>& list = requests.list;
  if (list.empty()) return {requests.rows, std::move(requests.refusals)};
  if (early_ && (early_->requests.empty() || !std::ranges::starts_with(list, early_->requests)))
    cancel_early();
  const TimePoint start = early_ ? early_->at : Clock::now();
  const std::size_t number = sends_++;
  // If that fails, so does the undo of this request, since its savepoint was never set.
  if (const auto owed = std::exchange(owed_undo_, std::nullopt))
    list[0].body.insert(0, "ROLLBACK TO " + savepoint_sql(owed->first));
  for (std::size_t i = early_ ? early_->requests.size() - 1 : 0; i < list.size(); ++i) {
    try {
      if (!early_) transmit(list[i]);
      const std::vector<Result> reply = receive();
      if (requests.verifying && i + 1 == list.size()) definitions_.require_unchanged(reply);
    } catch (const Error& error) {
      if (!list[i].table && !requests.has_array()) throw;
      // What is clearly one row's fault is undone by the next request, which spares a round trip.
      if (requests.rows > 1 || error.kind() != ErrorClass::Row || !has_savepoints())
        return after_failure(range, requests, i, undo(number, error));
      owed_undo_.emplace(number, error);
      return after_failure(range, requests, i, error);
    }
  }
  verified_ = requests.verifying;
  if (const auto& misfit = requests.misfit)
    composer_.misfits(misfit->first).unlearn(misfit->second);
  return {requests.rows, std::move(requests.refusals), false, Clock::now() - start, list.size()};
}

Writer::Sent Writer::after_failure(Range range, const Requests& requests, std::size_t failed,
                                   const Error& error) {
  // Only a statement in text is believed about a row.
  range.text_only = true;
  if (requests.has_array()) {
    array_failed_ = true;
    return requests.rows == 1 ? send(range) : Sent{.rows = requests.rows, .failed = true};
  }
  text_failed_ = true;
  if (requests.rows > 1) return {.rows = requests.rows, .failed = true};
  if (is_spider() && spider::may_be_about_a_shard(error)) throw error.as(ErrorClass::NeedsPerson);
  const std::size_t table = requests.list[failed].table.value();
  const Refusal refusal = composer_.explain(range.first, table, error);
  if (failed_guard(error) == Guard::OwnKey && !range.special.contains(table) &&
      std::ranges::any_of(statements(table).mapping().copies, &Copy::merges_keys))
    return settle_spelling(range, refusal);
  if (const auto& misfit = requests.misfit; misfit && misfit->first == table)
    composer_.misfits(table).learn(misfit->second, error);
  // A refusal that was foreseen says nothing of how to split the rest.
  return {requests.rows, {refusal}, !requests.misfit};
}

Error Writer::undo(std::size_t number, const Error& error) {
  const bool suspect = may_come_from_a_trigger(error);
  if (!suspect && error.kind() != ErrorClass::Row && error.kind() != ErrorClass::Unclear)
    throw error;
  if (suspect && !std::exchange(rehearsed_, true)) rehearse();
  // Some failures undo the whole transaction, and with it the rows counted as written. Then the
  // savepoint is gone too, and it is no longer about one row.
  try {
    if (has_savepoints()) failed_at_ = roll_back_to(connection_, number);
    if (is_spider() && connection_.row("SELECT @@in_transaction").number() == 0) throw error;
  } catch (const Error& lost) {
    throw lost.kind() == ErrorClass::Unclear ? error : lost;
  }
  return suspect ? error.as(ErrorClass::Unclear) : error;
}

Writer::Sent Writer::settle_spelling(Range row, const Refusal& clash) {
  const std::size_t table = clash.table.value();
  const Statements& statements = this->statements(table);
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
  if (!same_key && !statements.deletes(values, 0)) return {1, {clash}, true};
  row.count = 1;
  row.special.emplace(table,
                      same_key ? std::optional(statements.trusting_collation()) : std::nullopt);
  return send(row);
}

void Writer::rehearse() {
  for (const Statements& table : composer_.tables()) {
    for (const std::string& sql : table.samples()) mysql::rehearse(connection_, sql);
  }
}

}  // namespace weeklyd::mysql
