#include "deliver/journal/fills.h"

#include "core/text.h"

namespace weeklyd::deliver {

CheckpointName fill_checkpoint(const JournalState& queue, const config::DestinationTable& table) {
  return {md5("fill " + queue.identity), table.name};
}

void Fills::open() {
  std::vector<Fill> fills;
  for (const config::DestinationTable& table : to_.tables) {
    const auto stored = connections_.destination().read_checkpoint(name_of(table));
    if (!stored || !stored->incomplete) continue;
    Position position{entries_.find(stored->seq),
                      parse_number<std::size_t>(stored->previous).value_or(0)};
    if (position.entry.written_at == UnixTime()) position.entry.written_at = stored->delivered_at;
    // Or the last batch would be committed at every try, for as long as the next one fails.
    const auto known = std::ranges::find(fills_, &table, &Fill::table);
    if (known != fills_.end() &&
        (known->stored.token == stored->token || sent_.token == stored->token))
      position = known->position;
    fills.push_back({&table, *stored, position});
  }
  fills_ = std::move(fills);
}

Checkpoint Fills::checkpoint_at(const Position& position, bool incomplete) {
  return {.seq = position.entry.seq,
          .token = env_.token(),
          .previous = std::to_string(position.rows),
          .delivered_at = position.entry.written_at,
          .incomplete = incomplete};
}

void Fills::commit(const config::DestinationTable& table, const Checkpoint& next) {
  Destination& destination = connections_.destination();
  const auto known = std::ranges::find(fills_, &table, &Fill::table);
  const auto expected =
      known != fills_.end() ? known->stored : destination.read_checkpoint(name_of(table));
  destination.begin();
  destination.start_checkpoint(name_of(table), expected, next);
  connections_.confirm_lock();
  destination.finish_checkpoint();
  connections_.commit();
  open();
}

void Fills::start(const config::DestinationTable& table, std::uint64_t seq) {
  const auto known = std::ranges::find(fills_, &table, &Fill::table);
  if (known != fills_.end()) seq = std::min(seq, known->position.entry.seq);
  commit(table, checkpoint_at({entries_.find(seq)}, true));
}

std::uint64_t Fills::rows_owed() const {
  const std::uint64_t total = entries_.head().total_rows;
  std::uint64_t rows = 0;
  for (const Fill& fill : fills_)
    rows += total - std::min(total, fill.position.entry.total_rows + fill.position.rows);
  return rows;
}

void Fills::store_position() {
  sent_ = checkpoint_at(position(), true);
  connections_.destination().start_checkpoint(name_of(table()), fills_[0].stored, sent_);
  connections_.destination().finish_checkpoint();
}

void Fills::advance_to(Position position) { fills_.at(0).position = std::move(position); }

void Fills::finish() {
  const config::DestinationTable& filled = table();
  commit(filled, checkpoint_at(position(), false));
  log_.info(fmt::format("{} has been filled", filled.name));
}

}  // namespace weeklyd::deliver
