#include "sim/destination_machine.h"

#include "deliver/interfaces/hosts.h"

namespace weeklyd::sim {
namespace {

using deliver::Checkpoint;
using deliver::CheckpointName;

class FakeDestination final : public deliver::Destination {
 public:
  FakeDestination(DestinationMachine& machine, const config::Pipeline& pipeline,
                  const QueueMachine* origin, const deliver::OnWait& on_wait)
      : machine_(machine),
        pipeline_(pipeline),
        origin_(origin),
        session_(machine, on_wait),
        transaction_(machine.transactions.emplace_back(
            Transaction{session_.link(), &session_.in_transaction})) {}
  FakeDestination(const FakeDestination&) = delete;
  FakeDestination& operator=(const FakeDestination&) = delete;
  ~FakeDestination() override {
    if (!session_.in_transaction) context_.begin();
    transaction_.open = nullptr;
  }

  FakeSession& session() override { return session_; }

  std::unique_ptr<deliver::Writer> writer_for(const deliver::Shape& /*shape*/,
                                              const config::Destination& to) override {
    return session_.call(Call::kWriter, [&] {
      context_.require_table();
      return make_writer(context_, to);
    });
  }

  void begin() override {
    session_.call(Call::kBegin, [&] { context_.begin(); });
  }

  void commit() override {
    const auto swap = std::exchange(unsent_swap_, nullptr);
    session_.call(Call::kCommit, [&] {
      if (swap) swap();
      if (!std::exchange(session_.in_transaction, false)) return;
      session_.require_writable();
      machine_.observer.committed(machine_, origin_, transaction_);
      for (const Row& row : transaction_.rows)
        machine_.data.apply(row, pipeline_.columns.versioned);
      if (!transaction_.checkpoint) return;
      checkpoints()[{transaction_.name.identity, transaction_.name.table}] =
          *transaction_.checkpoint;
      find(transaction_.name);  // For the trace.
    });
  }

  void roll_back() override {
    unsent_swap_ = nullptr;
    if (!session_.resume())
      session_.call(Call::kRollBack, [&] { session_.in_transaction = false; });
  }

  std::optional<std::string> dump_under_way() override {
    return session_.call(Call::kLookForDump, [&]() -> std::optional<std::string> {
      if (machine_.scheduler.now() < machine_.made_at + 2s)
        return "waiting a moment, in case a dump is being loaded";
      settled_ = machine_.made_at;
      return std::nullopt;
    });
  }

  std::optional<Checkpoint> read_checkpoint(const CheckpointName& name) override {
    return session_.call(Call::kReadCheckpoint, [&] { return find(name); });
  }

  std::optional<std::string> checkpointed_table(const CheckpointName& name) override {
    return session_.call(Call::kReadCheckpoint, [&] {
      std::optional<std::string> best;
      std::pair<bool, std::uint64_t> best_rank;
      for (const auto& [key, checkpoint] : checkpoints()) {
        const std::pair rank(key.second == name.table, checkpoint.seq);
        if (key.first != name.identity || (best && rank <= best_rank)) continue;
        best = key.second;
        best_rank = rank;
      }
      return best;
    });
  }

  void move_checkpoint(const CheckpointName& name, const std::string& former) override {
    session_.call(Call::kMoveCheckpoint, [&] {
      session_.require_writable();
      if (auto node = checkpoints().extract({name.identity, former}))
        checkpoints().try_emplace({name.identity, name.table}, node.mapped());
    });
  }

  void start_checkpoint(const CheckpointName& name, const std::optional<Checkpoint>& expected,
                        const Checkpoint& next) override {
    if (unsent_swap_) machine_.scheduler.fail("a checkpoint was set before the last one had gone");
    outcome_ = nullptr;
    if (expected && machine_.round_trip > 1ms) {
      unsent_swap_ = [=, this] { swap(name, expected, next); };
      return;
    }
    try {
      session_.call(Call::kCheckpoint, [&] { swap(name, expected, next); });
    } catch (const Interrupted&) {
      throw;
    } catch (const std::runtime_error&) {
      outcome_ = std::current_exception();
    }
    session_.reply_pending = true;
  }

  void finish_checkpoint() override {
    if (unsent_swap_) return;
    if (!std::exchange(session_.reply_pending, false)) throw Interrupted();
    if (outcome_) std::rethrow_exception(outcome_);
  }

  std::size_t purge(const config::DestinationTable& /*table*/, std::size_t most) override {
    return session_.call(Call::kPurge, [&] {
      const std::size_t purged = std::min(most, machine_.expired_rows);
      machine_.expired_rows -= purged;
      return purged;
    });
  }

 private:
  decltype(DestinationData::checkpoints)& checkpoints() { return machine_.data.checkpoints; }

  std::optional<Checkpoint> find(const CheckpointName& name) {
    const auto found = checkpoints().find({name.identity, name.table});
    if (found == checkpoints().end()) return std::nullopt;
    const Checkpoint& it = found->second;
    machine_.scheduler.trace.detail([&] {
      return fmt::format("checkpoint of {:.4}: {} {:.4}{} after {:.4}{}", name.identity, it.seq,
                         it.token, it.token.substr(std::min<std::size_t>(it.token.size(), 32)),
                         it.previous, it.incomplete ? ", incomplete" : "");
    });
    return it;
  }

  void swap(const CheckpointName& name, const std::optional<Checkpoint>& expected,
            const Checkpoint& next) {
    if (!session_.in_transaction)
      machine_.scheduler.fail("a checkpoint was set outside a transaction");
    session_.require_writable();
    context_.await_locks([&](const Transaction& other) {
      return other.checkpoint && other.name.identity == name.identity;
    });
    const auto found = find(name);
    const bool same = found && expected ? found->token == expected->token &&
                                              found->incomplete == expected->incomplete
                                        : !found && !expected;
    if (!same || settled_ != machine_.made_at)
      throw Outdated("the destination's checkpoint is not the expected one");
    transaction_.name = name;
    transaction_.checkpoint = next;
  }

  DestinationMachine& machine_;
  const config::Pipeline& pipeline_;
  const QueueMachine* origin_;
  FakeSession session_;
  Transaction& transaction_;
  WriterContext context_{machine_, session_, transaction_, pipeline_};
  std::optional<TimePoint> settled_;
  std::exception_ptr outcome_;
  std::function<void()> unsent_swap_;
};

}  // namespace

void DestinationData::apply(const Row& row, bool versioned) {
  for (const int key : row.keys()) {
    rows.resize(std::max(rows.size(), place_of(key) + 1));
    Stored& stored = rows[place_of(key)];
    if (replaces(row, stored, versioned)) stored = {row.version, row.gone};
  }
}

void DestinationMachine::remake_table() {
  made_at = scheduler.now();
  for (const Transaction& transaction : transactions)
    transaction.link->closed |= transaction.holds_locks();
}

void WriterContext::begin() const {
  transaction.rows.clear();
  transaction.checkpoint.reset();
  session.in_transaction = true;
}

void WriterContext::await_locks(const std::function<bool(const Transaction&)>& blocks) const {
  const TimePoint deadline =
      machine.scheduler.now() + std::clamp<Duration>(machine.config.timeout / 3, 1s, 5s);
  const auto in_the_way = [&](const Transaction& other) {
    return &other != &transaction && other.holds_locks() && blocks(other);
  };
  for (Duration pause = 2ms; std::ranges::any_of(machine.transactions, in_the_way); pause *= 2) {
    if (machine.scheduler.now() >= deadline) session.refuse(machine.error_for(Fault::kContention));
    session.wait(std::min(pause, deadline - machine.scheduler.now()));
  }
}

void WriterContext::require_table() const {
  if (pipeline.to.find(machine.table) == nullptr)
    session.refuse(machine.error(ErrorClass::NeedsPerson, code::kNoSuchTable, "no such table"));
}

std::unique_ptr<deliver::Destination> connect(DestinationMachine& machine,
                                              const config::Pipeline& pipeline,
                                              const QueueMachine* origin,
                                              const deliver::OnWait& on_wait,
                                              std::shared_ptr<Link>& last, bool end_last) {
  machine.transactions.remove_if(
      [](const Transaction& old) { return old.open == nullptr && !old.link->alive(); });
  auto destination = std::make_unique<FakeDestination>(machine, pipeline, origin, on_wait);
  if (machine.read_only()) throw deliver::read_only_error(machine.config, {.host = machine.place});
  if (end_last && last && &last->machine == &machine) last->closed = true;
  last = destination->session().link();
  return destination;
}

}  // namespace weeklyd::sim
