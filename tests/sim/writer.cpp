#include "sim/destination_machine.h"

namespace weeklyd::sim {
namespace {

std::vector<Row> rows_of(Rows rows) {
  std::vector<Row> all;
  for (std::size_t row = 0; row < rows.size(); ++row) all.push_back(Row::at(rows, row));
  return all;
}

bool locks_any(const Transaction& transaction, const std::vector<Row>& rows) {
  return std::ranges::find_first_of(transaction.rows, rows, {}, &Row::id, &Row::id) !=
         transaction.rows.end();
}

class FakeWriter final : public deliver::Writer {
 public:
  FakeWriter(const WriterContext& context, const config::Destination& to)
      : context_(context),
        machine_(context.machine),
        session_(context.session),
        to_(to),
        definition_(machine_.definition),
        plan_{.definition = std::to_string(definition_), .routes = to.routes()} {
    for (const auto& [name, rules, retention] : to.tables) {
      plan_.tables.push_back(
          {.name = name,
           .deletes = rules.delete_when.has_value(),
           .version = rules.versioned ? std::optional<std::size_t>(1) : std::nullopt,
           .version_type = {.family = Family::Integer}});
      bits_.push_back(name == kSecondTable ? 2 : 1);
    }
  }

  [[nodiscard]] const Plan& plan() const override { return plan_; }

  deliver::Routing route(Rows rows) override {
    if (!plan_.routes) return deliver::Routing(rows);
    if (session_.in_transaction) machine_.scheduler.fail("rows were routed within a transaction");
    return session_.call(Call::kEvaluate,
                         [&] { return evaluate(rows.take(machine_.most_routed)); });
  }

  deliver::Attempt write(Rows rows, std::size_t most_refusals) override {
    const auto early = std::exchange(early_, std::nullopt);
    deliver::Attempt attempt{.requests = 1, .started_early = !session_.resume() && early};
    if (attempt.started_early) session_.reply_pending = session_.in_transaction = false;
    if (session_.in_transaction)
      machine_.scheduler.fail("a write began within a transaction, and would commit it");
    attempt.routing = std::make_shared<const deliver::Routing>(route(rows));
    const TimePoint start = attempt.started_early ? *early : machine_.scheduler.now();
    context_.begin();
    const std::vector<Row> batch = rows_of(rows.take(attempt.routing->size()));
    const auto fault = session_.send(
        Call::kWrite, machine_.row_cost * std::ranges::count(batch, Row::kGood, &Row::fate));
    // The real one takes such errors for those of rows, and finds out which by splitting the batch.
    const bool of_rows = fault && fault->kind >= Fault::kUnclear;
    if (fault && !of_rows && !fault->after_effect) session_.meet(*fault);
    attempt.busy = machine_.scheduler.now() - start;
    write_each(batch, most_refusals, of_rows ? fault : std::nullopt, attempt);
    if (!attempt.refusals.empty())
      session_.wait(machine_.round_trip * 3 * std::min<long>(std::ssize(attempt.refusals), 20));
    if (fault && !of_rows) session_.meet(*fault);
    return attempt;
  }

  /// It takes the rows' locks if they are free. All else happens in write().
  void start_early(Rows rows) override {
    if (plan_.routes) return;
    if (session_.reply_pending || session_.in_transaction)
      machine_.scheduler.fail("a write was started early on a busy session");
    early_ = machine_.scheduler.now();
    session_.reply_pending = true;
    const std::vector<Row> batch = rows_of(rows);
    const bool free = std::ranges::none_of(machine_.transactions, [&](const Transaction& other) {
      return other.holds_locks() && locks_any(other, batch);
    });
    context_.begin();
    if (free) context_.transaction.rows = batch;
  }

  void cancel_early() override {
    if (!std::exchange(early_, std::nullopt) || session_.resume()) return;
    session_.reply_pending = false;
    session_.call(Call::kRollBack, [&] { session_.in_transaction = false; });
  }

  void verify() override {
    session_.call(Call::kVerify, [&] { require_unchanged(); });
  }

  [[nodiscard]] bool deletes(std::size_t /*table*/, Rows row) const override {
    return Row::at(row, 0).gone;
  }
  [[nodiscard]] bool same_key(std::size_t /*table*/, Rows a, Rows b) const override {
    return a.value(0, 0) == b.value(0, 0);
  }
  [[nodiscard]] std::string describe_key(Rows rows) const override {
    return "id=" + std::to_string(Row::at(rows, 0).id);
  }

  std::vector<deliver::Key> keys(std::size_t /*table*/, Rows rows) override {
    if (!rows.empty()) session_.call(Call::kAskKeys, [] {});
    std::vector<deliver::Key> found;
    for (std::size_t row = 0; row < rows.size(); ++row)
      found.push_back({std::string(rows.value(row, 0).value_or(""))});
    return found;
  }

  std::vector<bool> find_rivals(std::size_t table, Rows rows, deliver::Rival kind) override {
    return session_.call(Call::kAskKeys, [&] {
      std::vector<bool> rivals;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const Row row = Row::at(rows, i);
        const DestinationData::Stored stored =
            machine_.data.at(bits_[table] == 1 ? row.id : ~row.id);
        rivals.push_back(!stored.gone &&
                         (kind == deliver::Rival::Any || !plan_.tables[table].version ||
                          stored.version == row.version));
      }
      return rivals;
    });
  }

  std::string renumbering(const std::string& /*queue_table*/, const Columns& /*columns*/) override {
    throw std::logic_error("no simulated key is counted");
  }

 private:
  void require_unchanged() const {
    context_.require_table();
    if (definition_ != machine_.definition) throw Outdated("the destination's table has changed");
  }

  [[nodiscard]] deliver::Routing evaluate(Rows rows) const {
    using deliver::Match;
    std::vector<deliver::Evaluation> tables;
    std::vector<deliver::Refusal> failures;
    for (const int bit : bits_) {
      auto& [matches, values] = tables.emplace_back(
          deliver::Evaluation{{}, RowBuffer(std::make_shared<const Columns>(rows.columns()))});
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const Row row = Row::at(rows, i);
        const bool fails = row.fate == Row::kBroken && is_fated(row);
        matches.push_back((row.tables & bit) == 0 ? Match::No
                          : fails                 ? Match::Failed
                          : row.gone              ? Match::Delete
                                                  : Match::Write);
        if (matches.back() != Match::No) values.append(rows.only(i));
        if (matches.back() == Match::Failed)
          failures.push_back({i, bad_row(1292, "an expression fails"), tables.size() - 1});
      }
    }
    return {std::move(tables), failures, to_};
  }

  [[nodiscard]] bool is_fated(const Row& row) const {
    return machine_.scheduler.now() < Scheduler::kStart + 1s * row.until;
  }

  void write_each(const std::vector<Row>& batch, std::size_t most_refusals,
                  const std::optional<Fault>& fault, deliver::Attempt& attempt) {
    context_.await_locks([&](const Transaction& other) { return locks_any(other, batch); });
    session_.require_writable();
    require_unchanged();
    context_.transaction.written_at = machine_.scheduler.now();
    if (machine_.scheduler.now() < machine_.blocked_until &&
        std::ranges::contains(batch, machine_.blocked_key, &Row::id))
      session_.refuse(machine_.error_for(Fault::kDenied));
    // A passing fault meets one row, and no row twice: that would be proof enough against it.
    const bool lasting = fault && fault->until != TimePoint();
    const int unlucky = fault ? machine_.scheduler.random.among(batch).version : 0;
    for (Row row : batch) {
      if (attempt.refusals.size() == most_refusals) break;
      const bool struck =
          lasting || (row.version == unlucky && machine_.refused_once.insert(unlucky).second);
      const deliver::Refusal* failure = attempt.routing->failure(attempt.rows);
      auto refusal = failure == nullptr ? std::nullopt : std::optional(*failure);
      row.tables = 0;
      for (const deliver::Step& step :
           attempt.routing->steps(attempt.rows, 1, deliver::Order::Strict)) {
        row.tables |= bits_[step.table];
        const bool broken =
            bits_[step.table] == 2 && machine_.scheduler.now() < machine_.second_broken_until;
        const auto error =
            struck || broken ? machine_.error_for(Fault::kUnclear) : objection_to(row);
        if (error && !refusal) refusal = {attempt.rows, *error, step.table};
      }
      if (refusal) {
        session_.note_failure();
        attempt.refusals.push_back(std::move(*refusal));
      } else {
        context_.transaction.rows.push_back(row);
      }
      ++attempt.rows;
    }
  }

  [[nodiscard]] std::optional<Error> objection_to(const Row& row) const {
    const bool orphaned =
        row.fate == Row::kChild && machine_.scheduler.now() < machine_.parents_lost_until;
    if (row.fate == Row::kGood || (!is_fated(row) && !orphaned)) return std::nullopt;
    if (row.fate == Row::kUnclear) return machine_.error_for(Fault::kUnclear);
    return row.fate == Row::kChild ? machine_.error(ErrorClass::Row, 1452, "no parent")
                                   : machine_.error(ErrorClass::Row, 1406, "too long");
  }

  const WriterContext& context_;
  DestinationMachine& machine_;
  FakeSession& session_;
  config::Destination to_;
  std::vector<int> bits_;  ///< For each table, as in Row::tables.
  int definition_;
  Plan plan_;
  std::optional<TimePoint> early_;  ///< When the write in flight was started.
};

}  // namespace

std::unique_ptr<deliver::Writer> make_writer(const WriterContext& context,
                                             const config::Destination& to) {
  return std::make_unique<FakeWriter>(context, to);
}

}  // namespace weeklyd::sim
