#include "deliver/journal/ledger.h"

#include <utility>

#include "core/log.h"
#include "core/units.h"

namespace weeklyd::deliver {
namespace {

std::string token_of(const std::optional<mysql::Checkpoint>& checkpoint) {
  return checkpoint ? checkpoint->token : "";
}

UnixTime now() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

RowBuffer accepted_rows(Rows rows, const mysql::Attempt& attempt) {
  RowBuffer accepted(std::make_shared<const Columns>(rows.columns()));
  std::size_t start = 0;
  for (const mysql::Refusal& refusal : attempt.refusals) {
    accepted.append(rows.take(refusal.row).drop(start));
    start = refusal.row + 1;
  }
  accepted.append(rows.drop(start));
  return accepted;
}

}  // namespace

Ledger::Ledger(mysql::Connection& queue_server, mysql::Connection& destination,
               const config::Pipeline& pipeline, const config::Queue& queue, config::Journal limits,
               LedgerMemory& memory)
    : destination_(destination),
      table_(pipeline.to.name),
      memory_(memory),
      label_(fmt::format("{} {}", pipeline.name, queue.table.label())),
      archive_(queue_server, queue.table.name, limits, label_, memory.archive),
      checkpoints_(destination, pipeline.to.name) {}

std::optional<std::string> Ledger::open() {
  if (open_) return std::nullopt;
  if (auto reason = checkpoints_.unsettled(memory_.settled)) return reason;
  memory_.had_outage = memory_.had_outage && !archive_.note_trouble();

  if (archive_.state().was_off) {
    swap_alone(checkpoint_within({}, archive_.head()));
    archive_.turned_on();
  }
  Found found = find_checkpoints();
  const bool renamed = !archive_.destination().empty() && archive_.destination() != table_;
  if (renamed && !found.own && !found.former &&
      (archive_.head().seq > 0 || archive_.state().hole)) {
    archive_.start_at_end(table_);
    swap_alone(checkpoint_within({}, archive_.head()));
    found.own = current_;
  }
  archive_.set_destination(table_);
  JournalView journal = archive_.view();
  journal.doubted = memory_.doubted;
  const Decision decision = decide(journal, found);
  archive_.apply(decision);
  memory_.doubted = decision.doubted.value_or(memory_.doubted);
  current_ = decision.fork_at ? std::nullopt : found.own;
  if (token() != memory_.sent && token() != memory_.redelivered) memory_.redelivered.clear();
  if (rewinding() && (decision.cursor != journal.state.cursor || !memory_.announced_rewind)) {
    log::warn(
        "{}: {}: {} from the journal, delivered since {}", label_,
        decision.cursor != journal.state.cursor ? "the destination has lost rows; rewinding"
                                                : "the rewind goes on",
        count_of(rows_owed(), "row"),
        archive_.rewound().seq == 0 ? "the beginning" : format_time(archive_.rewound().written_at));
  }
  memory_.announced_rewind = rewinding();
  // After a fork there is no checkpoint to watch until one is written.
  if (!current_ && !rewinding() && archive_.head().seq > 0)
    swap_alone(checkpoint_within({}, archive_.head()));
  open_ = true;
  return std::nullopt;
}

Found Ledger::find_checkpoints() {
  const mysql::JournalState& state = archive_.state();
  if (const auto table = checkpoints_.table_of(state.identity); table && table != table_) {
    checkpoints_.take_over(state.identity, *table);
    log::info(
        "{}: {} goes on from the checkpoint of {}; to give it earlier rows, use 'weeklyd replay "
        "--since'",
        label_, table_, *table);
  }
  Found found{.own = checkpoints_.read(state.identity)};
  if (!found.own && !state.former_identity.empty()) {
    found.former = checkpoints_.read(state.former_identity,
                                     checkpoints_.table_of(state.former_identity).value_or(table_));
  }
  return found;
}

void Ledger::verify() {
  const auto found = checkpoints_.read(archive_.state().identity);
  // A rewind reuses tokens, so a backup may differ from a rewound blank server in the flag alone.
  if (token_of(found) != token_of(current_) ||
      (found && found->incomplete != current_->incomplete)) {
    throw Outdated("the destination's checkpoint is not the expected one");
  }
}

std::uint64_t Ledger::rows_owed() const {
  return rewinding() ? archive_.head().total_rows - archive_.rewound().total_rows : 0;
}

std::size_t Ledger::rows_done_in(const mysql::Entry* entry) const {
  const std::string& done = memory_.redelivered;
  const std::size_t slash = done.find('/');
  if (slash == std::string::npos || (entry != nullptr && entry->token != done.substr(0, slash)))
    return 0;
  return parse_number<std::size_t>(done.substr(slash + 1)).value_or(0);
}

void Ledger::rewind_by(Duration age, bool order_matters) {
  memory_.redelivered.clear();
  archive_.rewind_by(age, order_matters);
}

mysql::Checkpoint Ledger::prepare(Rows rows, const mysql::Attempt& attempt) {
  prepared_ = attempt.refusals.empty() ? mysql::Payload(rows)
                                       : mysql::Payload(Rows(accepted_rows(rows, attempt)));
  return checkpoint_after(archive_.head(), random_token(), now());
}

void Ledger::start_swap(mysql::Checkpoint checkpoint) {
  checkpoint.incomplete = archive_.state().gap.has_value();
  checkpoints_.start_swap(archive_.state().identity, current_, checkpoint);
  memory_.sent = checkpoint.token;
  next_ = std::move(checkpoint);
}

void Ledger::swap_alone(mysql::Checkpoint checkpoint) {
  destination_.run("BEGIN");
  start_swap(std::move(checkpoint));
  finish_swap();
  destination_.run("COMMIT");
  committed();
}

void Ledger::record() {
  archive_.append({.token = token_of(current_), .replaced = token_of(replaced_)},
                  std::exchange(prepared_, {}));
  archive_.trim();
}

}  // namespace weeklyd::deliver
