#include "sim/checker.h"

namespace weeklyd::sim {
namespace {

// What one fault may cost, and what may be spent in any case. Neither can be saved up for long.
constexpr double kConnectionsPerFault = 40;
constexpr double kConnectionsPerSecond = 10;  // For each consumer.
constexpr double kLogLinesPerFault = 12;
constexpr double kLogLinesPerSecond = 1.0 / 300;
constexpr double kMostSaved = 400;

}  // namespace

Row Checker::enqueued(const QueueMachine& queue, Row row) {
  row.version = last_version() + 1;
  rows_.push_back({row});
  ++counts_.rows;
  queues_.insert(&queue);
  for (const int id : {row.id, row.tables > 1 ? ~row.id : row.id}) {
    if (Key& key = keys_[id]; key.owners.empty())
      key.owners = keys_[row.id].owners.empty() ? std::vector{&queue} : keys_[row.id].owners;
  }
  return row;
}

void Checker::fault(std::string_view what) {
  ++counts_.faults;
  action(what);
}

void Checker::doubt(bool after_effect) {
  ++doubts_;
  if (after_effect) log_lines_.spare += 3;  // The drain goes on between such holds, and says so.
}

void Checker::action(std::string_view what) {
  scheduler_.note(what);
  ++doubts_;
  connections_.spare += kConnectionsPerFault;
  log_lines_.spare += kLogLinesPerFault;
}

void Checker::restored(const DestinationMachine& machine) {
  loss_possible |= destination_ != nullptr;
  // A rewind that ran beside a slow load may have undone its rows, and the load then heals the gap.
  for (const QueueMachine* queue : queues_) {
    if (loading_ && queue->data.state) gap_cleared(*queue);
  }
  destination_ = &machine;
  unchecked_ = queues_;
  loading_ = false;
}

void Checker::cloned(const QueueMachine& original, const QueueMachine& clone) {
  loss_possible = true;
  queues_.insert(&clone);
  for (auto& [id, key] : keys_) {
    if (std::ranges::contains(key.owners, &original)) key.owners.push_back(&clone);
  }
}

void Checker::forgot(const QueueMachine& queue, int version) {
  loss_possible = true;
  unproven_.insert(&queue);
  gap_cleared(queue);
  excuse_after(queue, version);
}

void Checker::excuse_after(const QueueMachine& queue, int version) {
  for (Facts& facts : std::span(rows_).subspan(version + 1))
    facts.excused |= std::ranges::contains(keys_[facts.row.id].owners, &queue);
}

void Checker::gap_cleared(const QueueMachine& queue) {
  const auto& healed = queue.data.state->healed_gap;  // That is cleared too.
  for (Facts& facts : std::span(rows_).subspan(1))
    facts.excused |= (is_in_gap(queue, facts) ||
                      (healed && facts.commits > 0 && facts.first_commit <= healed->to)) &&
                     std::ranges::contains(keys_[facts.row.id].owners, &queue);
}

void Checker::backed_up() {
  // A row that a rewind has refused may not be a letter yet.
  for (const auto& [id, key] : keys_) {
    Facts& due = rows_[key.due];
    const auto& state = key.owners[0]->data.state;
    due.excused |= state && state->cursor && due.row.fate != Row::kGood &&
                   destination_->data.at(id).version < key.due;
  }
  // If it is restored after its gap has ended, nothing may be left to say what it lacks.
  for (const auto& [id, key] : keys_)
    rows_[key.due].excused |= destination_->data.at(id).version < key.due && is_accounted_for(key);
  // No checkpoint shows that it lacks a row that had been accepted before, and is now a letter.
  for (const QueueMachine* queue : queues_) {
    for (const auto& [id, letter] : queue->data.letters)
      rows_[letter.row.version].excused |= rows_[letter.row.version].commits > 0;
  }
}

void Checker::loss_reported(const QueueMachine& queue) {
  loss_possible |= queue.data.state->hole || queue.state_refused;
  if (!loss_possible) scheduler_.fail("status: a rewind or a gap, though nothing has been lost");
}

bool Checker::spend_one(Allowance& allowance, double per_second) {
  const double seconds =
      to_seconds(scheduler_.now() - std::exchange(allowance.counted_at, scheduler_.now()));
  allowance.spare =
      std::min(allowance.spare + seconds * per_second * double(consumers.size()), kMostSaved) - 1;
  return allowance.spare >= 0;
}

void Checker::logged(std::string_view line) {
  if (line.contains("broke its own rule")) scheduler_.fail(std::string(line));
  if (!spend_one(log_lines_, kLogLinesPerSecond))
    scheduler_.fail("harm: the log grows with no new fault to tell of");
}

void Checker::connected() {
  if (!spend_one(connections_, kConnectionsPerSecond))
    scheduler_.fail("harm: too many connections");
}

void Checker::committed(const DestinationMachine& to, const QueueMachine* origin,
                        const Transaction& transaction) {
  ++counts_.commits;
  const std::vector<Row>& rows = transaction.rows;
  if (rows.empty()) return;
  scheduler_.note(fmt::format("{}: commits {} rows, {} to {}", origin->place, rows.size(),
                              rows.front().version, rows.back().version));
  if (!origin->data.state || !origin->data.state->cursor) unproven_.erase(origin);
  // It may lose the lock after its write, since its rows then keep a successor waiting.
  if (origin->lock && origin->lock->process != scheduler_.current() &&
      origin->locked_at < transaction.written_at && origin->lock->alive())
    scheduler_.fail("safety: rows were written and committed while a successor had the queue");
  // One that has lost the lock cannot know it in time, if its commit is on its way.
  if (paused.contains(origin) && origin->lock && origin->lock->process == scheduler_.current())
    scheduler_.fail("safety: a commit after 'pause' had returned");
  const auto& state = origin->data.state;
  const bool filling = state && transaction.checkpoint &&
                       transaction.name.identity == md5("fill " + state->identity);
  const bool rewinding = filling || (state && state->cursor && !state->was_off);
  if (&to == destination_ && !rewinding && !loading_ && unchecked_.erase(origin) > 0)
    require_nothing_lost(*origin, false);
  if (rows_.at(rows[0].version).queued && rows[0].fate == Row::kGood && !rewinding)
    require_true_status(*origin);

  // What a clone or its original delivers before they are told apart, the other may vouch for.
  const bool shares_identity = !rewinding && origin->data.state &&
                               std::ranges::any_of(queues_, [&](const QueueMachine* other) {
                                 return other != origin && other->data.state &&
                                        other->data.state->identity == origin->data.state->identity;
                               });
  if (std::exchange(last_committer_[origin], scheduler_.current()->name) !=
      scheduler_.current()->name)
    ++doubts_;
  for (const Row& row : rows) {
    Facts& facts = rows_.at(row.version);
    if (row.id != facts.row.id || row.gone != facts.row.gone) fail(row, "was changed on its way");
    if (!filling && row.tables != facts.row.tables)
      fail(row, "went to other tables than it matches");
    if (row.tables == 0 && !filling && !drops_unmatched) fail(row, "was dropped");
    facts.last_commit = scheduler_.unix_time();
    if (facts.commits++ == 0) {
      facts.first_commit = facts.last_commit;
      facts.doubts_at_first_commit = doubts_;
    } else {
      ++counts_.redelivered;
    }
    // A rewind delivers it once for each entry that has it.
    require_few_repeats(facts, facts.commits / std::max(facts.entries, 1), "committed");
    // A first journal cannot know of the rows before it.
    facts.excused |= shares_identity || !origin->data.state ||
                     (&to != destination_ && origin->data.state->was_off);
    for (const int id : row.keys()) written(to, *origin, row, id, rewinding);
  }
}

void Checker::written(const DestinationMachine& to, const QueueMachine& origin, const Row& row,
                      int id, bool rewinding) {
  Key& key = keys_[id];
  const DestinationData::Stored stored = to.data.at(id);
  // A dead letter that is retried while the destination lacks its successor is taken for the newer.
  if (scheduler_.current()->name == "command" && stored.version < key.due && row.version < key.due)
    rows_[key.due].excused = true;
  if (!rewinding && &to == destination_ && row.version < key.due && stored.version >= key.due &&
      !is_accounted_for(key) && DestinationData::replaces(row, stored, versioned))
    fail(row, fmt::format("replaces the newer row {}", stored.version));
  // In a rewind, that is safe only if the newer row is still to be delivered again.
  if (row.version < key.due || &to != destination_) unchecked_.insert(&origin);
  key.newest_committed = std::max(key.newest_committed, row.version);
  if (!rows_[row.version].queued) key.due = std::max(key.due, row.version);
}

bool Checker::is_overtaken(const Row& row) {
  return row.tables != 0 && std::ranges::all_of(row.keys(), [&](int id) {
           return keys_[id].newest_committed >= row.version;
         });
}

void Checker::journalled(std::span<const Row> rows) {
  for (const Row& row : rows) {
    Facts& facts = rows_.at(row.version);
    if (facts.commits == 0) fail(row, "was journalled, but never committed");
    facts.last_commit = scheduler_.unix_time();  // A gap goes by the times of entries.
    require_few_repeats(facts, ++facts.entries, "journalled");
  }
}

void Checker::journal_discarded(const QueueMachine& queue) {
  // With it goes whatever a rewind has yet to deliver.
  if (loading_ || unchecked_.contains(&queue) || queue.data.state->cursor) excuse_after(queue, 0);
}

void Checker::removed(const QueueMachine& from, const Row& row) {
  Facts& facts = rows_.at(row.version);
  facts.queued = false;
  if (facts.commits == 0) {
    if (!is_letter(from, row) && !is_overtaken(row))
      fail(row, "left the queue, but is neither committed nor a dead letter");
    return;
  }
  for (const int id : row.keys()) {
    keys_[id].due = std::max(keys_[id].due, row.version);
    if (destination_->data.at(id).version < row.version) unchecked_.insert(&from);
  }
  // If the queue's server can store neither an entry nor the mark of a hole, only the daemon knows.
  facts.excused |= facts.entries == 0 && from.state_refused;
}

void Checker::became_letter(const Row& row) {
  ++counts_.dead_letters;
  log_lines_.spare += 3;  // It may have been held until a later row came.
  if (row.tables == 0 ? drops_unmatched : row.fate == Row::kGood)
    fail(row, "is good, and became a dead letter");
}

void Checker::letter_removed(const Row& row) {
  // As for a row that leaves its queue.
  rows_.at(row.version).excused |=
      rows_[row.version].entries == 0 && keys_[row.id].owners[0]->state_refused;
  log_lines_.spare += 1;
  if (!is_overtaken(row) && !rows_.at(row.version).queued)
    fail(row, "left the dead letters, though neither it nor a later row was committed");
}

void Checker::check_at_end() {
  for (const QueueMachine* queue : queues_) require_nothing_lost(*queue, true);
}

void Checker::require_nothing_lost(const QueueMachine& queue, bool with_shared_keys) {
  for (const auto& [id, key] : keys_) {
    if (key.owners[0] != &queue || (key.owners.size() > 1 && !with_shared_keys)) continue;
    if (rows_[key.newest_committed].queued) continue;  // Its turn comes when that row is due.
    const Facts& due = rows_[key.due];
    const DestinationData::Stored stored = destination_->data.at(id);
    if (stored.version >= key.due || (stored.gone && due.row.gone) || is_accounted_for(key))
      continue;
    fail(due.row,
         fmt::format(
             "is in no queue, dead letter or gap, and the destination has {}",
             stored.version == 0 ? "none" : fmt::format("the older row {}", stored.version)));
  }
}

bool Checker::is_accounted_for(const Key& key) const {
  const Facts& due = rows_[key.due];
  return due.excused || std::ranges::any_of(key.owners, [&](const QueueMachine* owner) {
           return is_letter(*owner, due.row) || is_in_gap(*owner, due);
         });
}

void Checker::require_true_status(const QueueMachine& queue) {
  const auto consumer = consumers.find(scheduler_.current());
  if (consumer == consumers.end() || scheduler_.current()->stop.stop_requested()) return;
  const deliver::State state = consumer->second.handle->status.get().state;
  if (state == deliver::State::Idle || state == deliver::State::Paused ||
      state == deliver::State::Standby)
    scheduler_.fail(
        fmt::format("status: {} says '{}' while it delivers", queue.place, name_of(state)));
}

void Checker::require_few_repeats(const Facts& facts, int times, std::string_view of) {
  const std::uint64_t causes = doubts_ - facts.doubts_at_first_commit;
  if (std::uint64_t(times) > 6 + 3 * causes)
    scheduler_.fail(fmt::format("harm: row {} was {} {} times for {} faults", facts.row.version, of,
                                times, causes));
}

bool Checker::is_letter(const QueueMachine& queue, const Row& row) {
  return std::ranges::any_of(queue.data.letters, [&](const auto& letter) {
    return letter.second.row.version == row.version;
  });
}

bool Checker::is_in_gap(const QueueMachine& queue, const Facts& facts) {
  const auto gap = queue.data.state ? queue.data.state->gap : std::nullopt;
  return gap && facts.commits > 0 && gap->from <= facts.last_commit &&
         facts.first_commit <= gap->to;
}

void Checker::fail(const Row& row, std::string_view problem) {
  scheduler_.fail(fmt::format(
      "safety: row {} of {}, first committed at {}s, {}", row.version,
      keys_[row.id].owners[0]->place,
      std::max((rows_[row.version].first_commit - Scheduler::kUnixStart) / 1s, 0L), problem));
}

}  // namespace weeklyd::sim
