#include "deliver/journal/journal.h"

#include "core/text.h"

namespace weeklyd::deliver {

std::optional<std::string> Journal::open() {
  if (open_) return std::nullopt;
  if (!loaded_) entries_.load();
  loaded_ = true;
  if (auto reason = connections_.destination().dump_under_way()) return reason;
  had_outage_ = had_outage_ && !entries_.note_trouble();

  current_.reset();
  const config::DestinationTable* recorded = to_.find(entries_.destination());
  table_ = (recorded != nullptr ? *recorded : to_.tables[0]).name;
  if (entries_.state().was_off) {
    commit_checkpoint(checkpoint_within({}, entries_.head()));
    entries_.turned_on();
  }
  Found found = find_checkpoints();
  const bool renamed = !entries_.destination().empty() && entries_.destination() != table_;
  if (renamed && !found.own && !found.former &&
      (entries_.head().seq > 0 || entries_.state().hole)) {
    entries_.start_at_end(table_);
    commit_checkpoint(checkpoint_within({}, entries_.head()));
    found.own = current_;
  }
  entries_.set_destination(table_);
  compare(found);
  // Or the same rows would be delivered at every try, for as long as the state cannot be written.
  if (const auto unsaved = std::exchange(unsaved_cursor_, std::nullopt);
      unsaved && unsaved->second == connections_.tenure() && rewinding() && current_ &&
      token() == redelivered_)
    redelivered(unsaved->first);
  // After a fork there is no checkpoint to watch until one is written.
  if (!current_ && !rewinding() && entries_.head().seq > 0)
    commit_checkpoint(checkpoint_within({}, entries_.head()));
  fills_.open();
  open_ = true;
  return std::nullopt;
}

Found Journal::find_checkpoints() {
  Destination& destination = connections_.destination();
  const JournalState& state = entries_.state();
  if (const auto table = destination.checkpointed_table(name()); table && table != table_) {
    destination.move_checkpoint(name(), *table);
    log_.info(
        fmt::format("{} goes on from the checkpoint of {}; to give it earlier rows, use 'weeklyd "
                    "replay --since'",
                    table_, *table));
  }
  Found found{.own = destination.read_checkpoint(name())};
  if (!found.own && !state.former_identity.empty()) {
    found.former = destination.read_checkpoint(
        {state.former_identity,
         destination.checkpointed_table({state.former_identity, table_}).value_or(table_)});
  }
  return found;
}

void Journal::compare(const Found& found) {
  JournalView view = entries_.view();
  view.doubted = replaced_doubt_;
  view.compared = compared_;
  const Decision decision = decide(view, found);
  entries_.apply(decision);
  compared_ = found.own && !found.own->incomplete ? found.own->token : "";
  doubted_ = decision.doubted.value_or(doubted_);
  current_ = decision.fork_at ? std::nullopt : found.own;
  if (token() != sent_ && token() != redelivered_) redelivered_.clear();

  const bool lowered = decision.cursor != view.state.cursor;
  if (rewinding() && (lowered || !announced_rewind_)) {
    const Entry& start = entries_.rewound();
    log_.warn(
        fmt::format("{}: {} from the journal, delivered since {}",
                    lowered ? "the destination has lost rows; rewinding" : "the rewind goes on",
                    count_of(rows_owed(), "row"),
                    start.seq == 0 ? "the beginning" : format_time(start.written_at)));
  }
  announced_rewind_ = rewinding();
}

void Journal::check_when_idle(const Queue& queue) {
  const auto found = connections_.destination().read_checkpoint(name());
  // A rewind reuses tokens, so a backup may differ from a rewound blank server in the flag alone.
  if ((found ? found->token : "") != token() ||
      (found && current_ && found->incomplete != current_->incomplete))
    throw Outdated("the destination's checkpoint is not the expected one");
  entries_.trim();
  if (!entries_.hole_can_end()) return;
  // With an entry of no rows, so that the alert ends with the fault and not with the next row.
  const RowBuffer none(std::make_shared<const Columns>(queue.shape().columns));
  commit_checkpoint(std::nullopt);
  append(Payload(Rows(none)));
}

void Journal::start_checkpoint(std::optional<Checkpoint> known) {
  invariant(known || (open_ && !owes_entries()), "no new row goes before those that a rewind owes");
  next_ =
      known ? std::move(*known) : checkpoint_after(entries_.head(), env_.token(), env_.unix_time());
  next_->incomplete = entries_.state().gap.has_value();
  connections_.destination().start_checkpoint(name(), current_, *next_);
  sent_ = next_->token;
}

void Journal::committed() {
  replaced_ = std::exchange(current_, std::exchange(next_, std::nullopt));
  replaced_doubt_ = doubted_;
}

void Journal::commit_checkpoint(std::optional<Checkpoint> known) {
  connections_.destination().begin();
  start_checkpoint(std::move(known));
  connections_.confirm_lock();
  finish_checkpoint();
  connections_.commit();
  committed();
}

void Journal::append(const Payload& payload) {
  invariant(current_ && current_->seq == entries_.head().seq + 1,
            "an entry follows the commit of its checkpoint");
  entries_.append({.token = token(), .replaced = replaced_ ? replaced_->token : ""}, payload);
  entries_.trim();
}

std::uint64_t Journal::rows_owed() const {
  return rewinding() ? entries_.head().total_rows - entries_.rewound().total_rows : 0;
}

std::string Journal::rewind_by(Duration age, const std::string& only, const Writer::Plan& plan) {
  const config::DestinationTable* table = to_.find(only);
  if (table == nullptr && !only.empty())
    return fmt::format("the daemon writes to no table {}; reload it", only);
  for (const Writer::TablePlan& one : plan.tables) {
    if (one.name != only || !one.deletes || one.cascades_to.empty()) continue;
    return fmt::format("old deletions from {} would cascade to newer rows of {}; leave out --table",
                       only, one.cascades_to);
  }
  JournalView view = entries_.view();
  const UnixTime since = view.now - std::chrono::ceil<std::chrono::seconds>(age);
  const auto cursor =
      table == nullptr ? std::nullopt : std::exchange(view.state.cursor, std::nullopt);
  Decision decision = decide_replay(view, since, plan.order_matters());
  const auto fill_from = table == nullptr ? std::nullopt : std::exchange(decision.cursor, cursor);
  if (table == nullptr) redelivered_.clear();
  entries_.apply(decision);
  if (fill_from) fills_.start(*table, *fill_from);
  log_.info(fmt::format("asked to deliver again all since {}{}", format_time(since),
                        only.empty() ? "" : ", to " + only));
  return "";
}

void Journal::redelivered(const Entry& through) {
  redelivered_ = token();
  unsaved_cursor_ = {through, connections_.tenure()};
  try {
    entries_.advance_to(through);
  } catch (const Error& error) {
    connections_.queue_server().session().recover_from(error);  // So that the lock is kept.
    throw;
  }
  unsaved_cursor_.reset();
  if (!rewinding()) log_.info("the rewind is complete");
}

std::size_t Journal::rows_done_in(const Entry* entry) const {
  const std::size_t slash = redelivered_.find('/');
  if (slash == std::string::npos ||
      (entry != nullptr && entry->token != redelivered_.substr(0, slash)))
    return 0;
  return parse_number<std::size_t>(redelivered_.substr(slash + 1)).value_or(0);
}

}  // namespace weeklyd::deliver
