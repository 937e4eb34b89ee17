#include "drain/journal/ledger.h"

#include <utility>

#include "base/log.h"
#include "base/units.h"

namespace weeklyd::drain {
namespace {

std::string token_of(const std::optional<weekly::Checkpoint>& checkpoint) {
  return checkpoint ? checkpoint->token : "";
}

UnixTime now() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

db::RowBuffer accepted_rows(db::Rows rows, const weekly::Attempt& attempt) {
  db::RowBuffer accepted(std::make_shared<const db::Columns>(rows.columns()));
  std::size_t start = 0;
  for (const weekly::Refusal& refusal : attempt.refusals) {
    accepted.append(rows.take(refusal.row).drop(start));
    start = refusal.row + 1;
  }
  accepted.append(rows.drop(start));
  return accepted;
}

}  // namespace

Ledger::Ledger(db::Connection& queue_server, db::Connection& destination,
               const config::Pipeline& pipeline, const config::Queue& queue, config::Journal limits)
    : destination_(destination),
      label_(fmt::format("{} {}", pipeline.name, queue.table.label())),
      archive_(queue_server, queue.table.name, limits, label_),
      checkpoints_(destination, pipeline.to.name) {}

std::optional<std::string> Ledger::open(LedgerMemory& memory) {
  if (open_) return std::nullopt;
  if (auto reason = checkpoints_.unsettled(memory.settled)) return reason;
  if (memory.had_outage) archive_.note_trouble();
  memory.had_outage = false;

  if (archive_.state().was_off) {
    swap_alone(checkpoint_within({}, archive_.head()));
    archive_.turned_on();
  }
  JournalView journal = archive_.view();
  journal.doubted = memory.doubted;
  Found found{.own = checkpoints_.read(journal.state.identity)};
  if (!found.own && !journal.state.former_identity.empty())
    found.former = checkpoints_.read(journal.state.former_identity);
  const Decision decision = decide(journal, found);
  archive_.apply(decision);
  memory.doubted = decision.doubted.value_or(memory.doubted);
  current_ = decision.fork_at ? std::nullopt : found.own;
  if (rewinding() && (decision.cursor != journal.state.cursor || !memory.announced_rewind)) {
    log::warn(
        "{}: {}: {} from the journal, delivered since {}", label_,
        decision.cursor != journal.state.cursor ? "the destination has lost rows; rewinding"
                                                : "the rewind goes on",
        count_of(rows_owed(), "row"),
        archive_.rewound().seq == 0 ? "the beginning" : format_time(archive_.rewound().written_at));
  }
  memory.announced_rewind = rewinding();
  // After a fork there is no checkpoint to watch until one is written.
  if (!current_ && !rewinding() && archive_.head().seq > 0)
    swap_alone(checkpoint_within({}, archive_.head()));
  open_ = true;
  return std::nullopt;
}

void Ledger::verify() {
  const auto found = checkpoints_.read(archive_.state().identity);
  // A rewind reuses tokens, so a backup may differ from a rewound blank server in the flag alone.
  if (token_of(found) != token_of(current_) ||
      (found && found->incomplete != current_->incomplete)) {
    throw db::Outdated("the destination's checkpoint is not the expected one");
  }
}

std::uint64_t Ledger::rows_owed() const {
  return rewinding() ? archive_.head().total_rows - archive_.rewound().total_rows : 0;
}

std::size_t Ledger::rows_done_in(const store::Entry& entry) const {
  const std::string token = token_of(current_);
  if (!swapped_ || !token.starts_with(entry.token + '/')) return 0;
  return parse_number<std::size_t>(token.substr(entry.token.size() + 1)).value_or(0);
}

weekly::Checkpoint Ledger::prepare(db::Rows rows, const weekly::Attempt& attempt) {
  prepared_ = attempt.refusals.empty() ? store::Payload(rows)
                                       : store::Payload(db::Rows(accepted_rows(rows, attempt)));
  return checkpoint_after(archive_.head(), random_token(), now());
}

void Ledger::start_swap(weekly::Checkpoint checkpoint) {
  checkpoint.incomplete = archive_.state().gap.has_value();
  checkpoints_.start_swap(archive_.state().identity, current_, checkpoint);
  swapped_ = true;
  replaced_ = std::exchange(current_, std::move(checkpoint));
}

void Ledger::swap_alone(weekly::Checkpoint checkpoint) {
  destination_.run("BEGIN");
  start_swap(std::move(checkpoint));
  finish_swap();
  destination_.run("COMMIT");
}

void Ledger::record() {
  archive_.append({.token = token_of(current_), .replaced = token_of(replaced_)},
                  std::exchange(prepared_, {}));
  archive_.trim();
}

}  // namespace weeklyd::drain
