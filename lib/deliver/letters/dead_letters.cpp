#include "deliver/letters/dead_letters.h"

#include <map>

#include "core/row_format.h"
#include "deliver/journal/limits.h"
#include "deliver/row_digest.h"

namespace weeklyd::deliver {
namespace {

using Refused = DeadLetterStore::Refused;

/// The first `count` rows of `routing`, with no positions yet.
std::vector<WaitingLetters::Row> keyed(Writer& writer, const Routing& routing, std::size_t count) {
  std::vector<WaitingLetters::Row> keyed(count);
  for (std::size_t table = 0; table < routing.tables(); ++table) {
    const Writer::TablePlan& plan = writer.plan().tables.at(table);
    std::vector<Key> keys = writer.keys(table, routing.in(table, 0, count));
    auto key = keys.begin();
    for (std::size_t row = 0; row < count; ++row) {
      const Rows values = routing.in(table, row);
      if (values.empty()) continue;
      key->image.insert(0, plan.name + '\0');
      const Value version = plan.version ? values.value(0, *plan.version) : std::nullopt;
      keyed[row].places.push_back({std::move(*key++), std::optional<std::string>(version), table});
    }
  }
  return keyed;
}

std::vector<Refused> letters_of(Rows batch, const Attempt& attempt) {
  std::vector<Refused> letters;
  for (const auto& [row, error, table] : attempt.refusals)
    letters.push_back({batch.only(row), error.code(), error.origin().message});
  return letters;
}

/// Calls `action` on `ids` in pieces that fit a statement.
void in_pieces(std::span<const std::uint64_t> ids,
               const std::function<void(std::span<const std::uint64_t>)>& action) {
  constexpr std::size_t kMost = 500;
  for (std::size_t done = 0; done < ids.size(); done += kMost)
    action(ids.subspan(done, std::min(kMost, ids.size() - done)));
}

}  // namespace

void visit_letters(std::span<const Letter> letters, Tables& tables, Numbers numbers,
                   const LetterVisitor& visitor) {
  std::vector<LetterBatch> batches;
  for (const Letter& letter : letters) {
    try {
      const RowBuffer row = decode_letter(letter);
      if (batches.empty() || batches.back().rows.columns() != row.columns())
        batches.emplace_back(row.columns());
      batches.back().add(letter.id, Rows(row));
    } catch (const FormatError& error) {
      visitor.unusable(letter.id, error.what());
    }
  }
  for (const LetterBatch& batch : batches) {
    std::unique_ptr<Writer> writer;
    try {
      writer = tables.writer_for_stored(batch.rows.columns(), numbers);
    } catch (const Error& error) {
      if (error.code() != 0) throw;  // Otherwise it is these letters' columns that have no place.
      for (const std::uint64_t id : batch.ids) visitor.unusable(id, error.what());
      continue;
    }
    visitor.batch(batch, *writer);
  }
}

void DeadLetters::open(Tables& tables) {
  // Or the rows that settled them would be committed at every try, for as long as the fault lasts.
  if (const auto undropped = std::exchange(undropped_, std::nullopt);
      undropped && undropped->second == connections_.tenure())
    drop(undropped->first);
  const std::string& definition = tables.writer().plan().definition;
  if (known_for_ && known_for_->first == connections_.tenure() && known_for_->second == definition)
    return;
  forget();
  waiting_ = {};

  std::map<std::uint64_t, DeadLetterStore::Waiting> stored;
  LetterIds ids;
  for (const auto& letter : store().waiting()) stored.emplace(ids.emplace_back(letter.id), letter);
  visit(tables, ids, [&](const LetterBatch& batch, Writer& writer) {
    auto id = batch.ids.begin();
    route_all(writer, Rows(batch.rows), [&](const Routing& routing, std::size_t /*first*/) {
      for (WaitingLetters::Row& row : keyed(writer, routing, routing.size())) {
        const auto& letter = stored.at(*id++);
        row.position = {letter.retry == Retry::FromQueue, letter.id};
        waiting_.add(std::move(row), env_.now() - letter.age, env_.now());
      }
    });
  });
  known_for_ = {connections_.tenure(), definition};
}

void DeadLetters::visit(Tables& tables, std::span<const std::uint64_t> ids,
                        const OnBatch& on_batch) {
  LetterIds unusable;
  in_pieces(ids, [&](std::span<const std::uint64_t> some) {
    const auto next_page = store().read({.ids = LetterIds(some.begin(), some.end())});
    for (auto page = next_page(); !page.empty(); page = next_page()) {
      connections_.on_wait();
      visit_letters(
          page, tables, Numbers::Guarded,
          {on_batch, [&](std::uint64_t id, const std::string&) { unusable.push_back(id); }});
    }
  });
  give_up(unusable);
}

void DeadLetters::require_room(Rows batch, const Attempt& attempt) {
  if (attempt.refusals.empty()) return;
  store().create();

  // A server that runs out of disk in the middle of a large write may crash, not just refuse it.
  // But a few letters fit in what a full disk has left, and must not stop the drain that frees it.
  constexpr std::uint64_t kOnFullDisk = 64 * kKiB;
  std::uint64_t bytes = 0;
  for (const Refusal& refusal : attempt.refusals)
    bytes += 2 * batch.only(refusal.row).bytes() + kKiB;
  const auto space = connections_.queue_server().disk().space;
  const bool full = space && room_on(*space, {.min_free = 0}, bytes) == Room::None;
  if (full && on_full_disk_ + bytes > kOnFullDisk)
    throw needs_person("the queue server's disk has no room for dead letters")
        .with_advice("free 100 MB or so on it");
  on_full_disk_ = full ? on_full_disk_ + bytes : 0;

  // Or the same batch would be committed at every try, for as long as the fault lasts.
  if (failed_) store().rehearse_add(letters_of(batch, attempt));
}

void DeadLetters::record(Writer& writer, Rows batch, const Attempt& attempt, Retry retry) {
  if (attempt.refusals.empty() && waiting_.size() == 0) return;
  auto known_for = std::exchange(known_for_, std::nullopt);
  std::vector<Refused> letters = letters_of(batch, attempt);
  std::size_t waiting = waiting_.size();
  for (Refused& letter : letters) {
    if (!may_be_early(letter.code) || waiting >= WaitingLetters::kMost) continue;
    letter.retry = retry;
    ++waiting;
  }
  failed_ = !letters.empty();
  LetterIds ids;
  if (waiting == 0) {
    store().keep(letters);
  } else if (!letters.empty()) {
    ids = store().add(letters);
  }
  failed_ = false;

  Overtaken overtaken;
  auto rows = keyed(writer, *attempt.routing, waiting > 0 ? batch.size() : 0);
  for (std::size_t row = 0, letter = 0; row < rows.size(); ++row) {
    rows[row].position.from_queue = retry == Retry::FromQueue;
    const bool refused = attempt.refusal_of(row) != nullptr;
    // A row from the journal was accepted once. An older letter that arrived now would get an
    // entry behind it, and undo it in the next rewind.
    if (!refused || retry != Retry::FromQueue)
      waiting_.overtake(rows[row], writer.plan(), overtaken);
    if (!refused) continue;
    const std::uint64_t id = rows[row].position.id = ids.at(letter);
    for (LetterIds* list : {&overtaken.superseded, &overtaken.doubtful})
      std::erase(*list, id);  // The letter that it has just replaced may have had its ID.
    if (letters[letter++].retry != Retry::No)
      waiting_.add(std::move(rows[row]), env_.now(), env_.now());
  }
  drop(overtaken);
  known_for_ = std::move(known_for);
}

void DeadLetters::retried(Writer& writer, Rows batch, std::span<const std::uint64_t> ids,
                          const Attempt& attempt) {
  Overtaken settled;
  std::vector<Refused> hopeless;
  auto rows = keyed(writer, *attempt.routing, attempt.accepted() > 0 ? batch.size() : 0);
  for (std::size_t row = 0; row < batch.size(); ++row) {
    if (const Refusal* refusal = attempt.refusal_of(row)) {
      const Error& error = refusal->error;
      if (error.kind() != ErrorClass::Row || may_be_early(error.code())) continue;
      hopeless.push_back({batch.only(row), error.code(), error.origin().message});
    } else {
      rows[row].position = waiting_.position_of(ids[row]);
      waiting_.overtake(rows[row], writer.plan(), settled);
    }
    settled.superseded.push_back(ids[row]);
    waiting_.remove(ids[row]);
  }
  if (!hopeless.empty()) store().keep(hopeless);
  drop(settled);
}

void DeadLetters::yield_to(Writer& writer, const Attempt& attempt) {
  if (waiting_.size() == 0) return;
  Overtaken overtaken;
  const auto rows = keyed(writer, *attempt.routing, attempt.rows);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (attempt.refusal_of(row) == nullptr) waiting_.overtake(rows[row], writer.plan(), overtaken);
  }
  give_up(overtaken.superseded);
  give_up(overtaken.doubtful);
}

bool DeadLetters::pass_skipped(Tables& tables, Rows row) {
  if (held_row_.empty() || digest_of(row) != held_row_ || !store().has_skipped(row)) return false;
  pass_hole(tables);
  held_row_.clear();
  return true;
}

void DeadLetters::give_up(const LetterIds& ids) {
  drop({.superseded = {}, .doubtful = ids});
  for (const std::uint64_t id : ids) waiting_.remove(id);
}

void DeadLetters::drop(const Overtaken& overtaken) {
  undropped_ = {overtaken, connections_.tenure()};
  try {
    in_pieces(overtaken.doubtful, [this](auto ids) { store().stop_retrying(ids); });
    in_pieces(overtaken.superseded, [this](auto ids) { store().remove(ids); });
  } catch (const Error& error) {
    connections_.queue_server().session().recover_from(error);  // So that the lock is kept.
    throw;
  }
  undropped_.reset();
}

}  // namespace weeklyd::deliver
