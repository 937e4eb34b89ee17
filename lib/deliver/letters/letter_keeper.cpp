#include "deliver/letters/letter_keeper.h"

#include <algorithm>
#include <set>
#include <utility>

namespace weeklyd::deliver {
namespace {

using mysql::Retry;
using Refused = mysql::DeadLetters::Refused;

constexpr std::size_t kMostAtOnce = 500;
constexpr Duration kMoment = 700ms;

/// With no positions yet.
std::vector<WaitingLetters::Row> keyed(const mysql::Writer& writer, Rows rows) {
  const mysql::Copy& last = writer.statements().mapping().copies.back();
  std::vector<WaitingLetters::Row> keys;
  for (mysql::KeyImage& key : mysql::key_images(writer, rows)) {
    const Value version = last.version ? rows.value(keys.size(), last.index) : std::nullopt;
    keys.push_back({std::move(key), std::optional<std::string>(version), {}});
  }
  return keys;
}

/// A row with a number from the queue's counter overtakes none: the guard keeps both from harm.
void overtake(WaitingLetters& waiting, const WaitingLetters::Row& row, const mysql::Writer& writer,
              WaitingLetters::Overtaken& overtaken) {
  const mysql::Mapping& mapping = writer.statements().mapping();
  const mysql::Copy& last = mapping.copies.back();
  if (!mapping.counted_key)
    waiting.overtake(row, last.version ? &last.to.type : nullptr, overtaken);
}

/// For each row of `attempt`, its place among the refusals.
std::vector<std::optional<std::size_t>> refusals_by_row(const mysql::Attempt& attempt) {
  std::vector<std::optional<std::size_t>> places(attempt.rows);
  for (std::size_t i = 0; i < attempt.refusals.size(); ++i) places[attempt.refusals[i].row] = i;
  return places;
}

std::vector<Refused> letters_of(Rows batch, const mysql::Attempt& attempt) {
  std::vector<Refused> letters;
  for (const auto& [row, error] : attempt.refusals)
    letters.push_back({batch.only(row), error.code(), error.origin().message});
  return letters;
}

mysql::LetterBox box_of(Route& route, std::span<const std::uint64_t> ids) {
  return {route.link.connection,
          route.assignment.queue.table.name,
          {.ids = {{ids.begin(), ids.end()}}}};
}

/// Calls `action` on `ids` in pieces that fit a statement.
void in_pieces(std::span<const std::uint64_t> ids,
               const std::function<void(std::span<const std::uint64_t>)>& action) {
  for (std::size_t done = 0; done < ids.size(); done += kMostAtOnce)
    action(ids.subspan(done, std::min(kMostAtOnce, ids.size() - done)));
}

}  // namespace

void LetterKeeper::open(Route& route) {
  // Or the rows that settled them would be committed at every try, for as long as the fault lasts.
  if (const auto undropped = std::exchange(undropped_, std::nullopt);
      undropped && undropped->second == route.link.lock.tenure())
    drop(route, undropped->first);
  const std::string now = route.link.lock.tenure() + route.writer.definition();
  if (known_for_ == now) return;
  known_for_.clear();
  waiting_ = {};
  std::map<std::uint64_t, mysql::DeadLetters::Waiting> stored;
  Ids ids;
  for (const auto& letter : route.link.dead_letters.waiting())
    stored.emplace(ids.emplace_back(letter.id), letter);
  WaitingLetters::Overtaken unusable;
  const LetterVisitor visitor{
      [&](const LetterBatch& batch, mysql::Writer& writer) {
        auto id = batch.ids.begin();
        for (WaitingLetters::Row& row : keyed(writer, Rows(batch.rows))) {
          const auto& letter = stored.at(*id++);
          row.position = {letter.retry == Retry::FromQueue, letter.id};
          waiting_.add(std::move(row), Clock::now() - letter.age, Clock::now());
        }
      },
      [&](std::uint64_t id, const std::string&) { unusable.doubtful.push_back(id); }};
  in_pieces(ids, [&](std::span<const std::uint64_t> some) {
    mysql::LetterBox box = box_of(route, some);
    for (auto page = box.next_page(); !page.empty(); page = box.next_page()) {
      route.on_wait();
      visit_letters(page, route, Route::Numbers::Guarded, visitor);
    }
  });
  drop(route, unusable);
  known_for_ = now;
}

void LetterKeeper::prepare(Route& route, Rows batch, const mysql::Attempt& attempt) {
  if (attempt.refusals.empty()) return;
  route.link.dead_letters.prepare();
  require_room(route.link.connection, batch, attempt);
  // Or the same batch would be committed at every try, for as long as the fault lasts.
  if (failed_) route.link.dead_letters.rehearse(letters_of(batch, attempt));
}

void LetterKeeper::require_room(mysql::Connection& queue_server, Rows batch,
                                const mysql::Attempt& attempt) {
  // A few letters fit in what a full disk has left, and must not stop the drain that frees it.
  constexpr std::uint64_t kOnFullDisk = 64 * kKiB;
  std::uint64_t bytes = 0;
  for (const mysql::Refusal& refusal : attempt.refusals)
    bytes += 2 * batch.only(refusal.row).bytes() + kKiB;
  const auto space = mysql::DataDisk(queue_server).space();
  if (!space || room_on(*space, {.min_free = 0}, bytes) != Room::None) {
    on_full_disk_ = 0;
  } else if (on_full_disk_ + bytes <= kOnFullDisk) {
    on_full_disk_ += bytes;
  } else {
    throw needs_person("the queue server's disk has no room for dead letters; free some");
  }
}

void LetterKeeper::settle(Route& route, mysql::Writer& writer, Rows batch,
                          const mysql::Attempt& attempt, Retry retry) {
  if (attempt.refusals.empty() && waiting_.size() == 0) return;
  const std::string known_for = std::exchange(known_for_, "");
  std::vector<Refused> letters = letters_of(batch, attempt);
  std::size_t waiting = waiting_.size();
  for (Refused& letter : letters) {
    if (!may_be_early(letter.code) || waiting >= WaitingLetters::kMost) continue;
    letter.retry = retry;
    ++waiting;
  }
  failed_ = !letters.empty();
  const Ids ids = letters.empty() ? Ids() : route.link.dead_letters.add(letters);
  failed_ = false;

  WaitingLetters::Overtaken overtaken;
  auto rows = keyed(writer, batch.take(waiting > 0 ? batch.size() : 0));
  const auto refusals = refusals_by_row(attempt);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].position.from_queue = retry == Retry::FromQueue;
    if (const auto refusal = refusals[i]; !refusal) {
      overtake(waiting_, rows[i], writer, overtaken);
    } else if (letters[*refusal].retry != Retry::No) {
      rows[i].position.id = ids.at(*refusal);
      waiting_.add(std::move(rows[i]), Clock::now(), Clock::now());
    }
  }
  drop(route, overtaken);
  known_for_ = known_for;
}

void LetterKeeper::yield_to(Route& route, mysql::Writer& writer, Rows batch,
                            const mysql::Attempt& attempt) {
  if (waiting_.size() == 0) return;
  WaitingLetters::Overtaken overtaken;
  const auto rows = keyed(writer, batch);
  const auto refusals = refusals_by_row(attempt);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!refusals[i]) overtake(waiting_, rows[i], writer, overtaken);
  }
  std::ranges::move(std::exchange(overtaken.superseded, {}),
                    std::back_inserter(overtaken.doubtful));
  drop(route, overtaken);
}

void LetterKeeper::drop(Route& route, const WaitingLetters::Overtaken& overtaken) {
  undropped_ = {overtaken, route.link.lock.tenure()};
  try {
    in_pieces(overtaken.doubtful, [&](auto ids) { route.link.dead_letters.stop_retrying(ids); });
    in_pieces(overtaken.superseded, [&](auto ids) { box_of(route, ids).remove(ids); });
  } catch (const Error& error) {
    route.link.connection.recover_from(error);  // So that the lock is kept.
    throw;
  }
  undropped_.reset();
}

std::size_t LetterKeeper::retry_due(Route& route, Throttle& throttle) {
  const TimePoint start = Clock::now();
  if (waiting_.size() == 0 || start < next_retry_) return 0;
  const std::string known_for = std::exchange(known_for_, "");
  std::size_t arrived = 0;
  Duration wasted{};
  try {
    for (Ids ids;
         !(ids = waiting_.take_due(start, std::min(throttle.batch_rows(), at_once_))).empty();) {
      const TimePoint before = Clock::now();
      const std::size_t count = retry(route, ids);
      const Duration took = Clock::now() - before;
      arrived += count;
      if (count < ids.size()) wasted += took;
      // Each refusal takes round trips of its own, which at a distance keep the queue waiting.
      if (count < ids.size() && took > kMoment) {
        at_once_ =
            std::max<std::size_t>(ids.size() / static_cast<std::size_t>(1 + took / kMoment), 1);
      } else if (ids.size() == at_once_) {
        at_once_ = std::min((count == ids.size() ? 8 : 2) * at_once_, kMostAtOnce);
      }
      if (throttle.charge(count) > Clock::now() || wasted > 200ms || Clock::now() > start + 2s)
        break;
    }
    give_up_on_old(route);
  } catch (const Error&) {
    // Or a letter that times out would be all that is ever tried.
    next_retry_ = Clock::now() + 4 * (Clock::now() - start);
    at_once_ = 1;
    throw;
  }
  known_for_ = known_for;
  next_retry_ = Clock::now() + std::max<Duration>(4 * wasted, 100ms);
  return arrived;
}

void LetterKeeper::give_up_on_old(Route& route) {
  const TimePoint now = Clock::now();
  std::optional<TimePoint> start = route.assignment.last_rewind.get();
  if (waiting_.expired(start, 1).empty()) return;
  // A parent may be waiting in the journal of another daemon's queue.
  if (const auto age = mysql::time_since_trouble(route.link.connection))
    start = std::max(start, std::optional(now - *age));
  const Ids ids = waiting_.expired(start, WaitingLetters::kMost);
  if (ids.empty()) return;
  drop(route, {.superseded = {}, .doubtful = ids});
  for (const std::uint64_t id : ids) waiting_.remove(id);
}

std::size_t LetterKeeper::retry(Route& route, const Ids& ids) {
  std::set<std::uint64_t> gone(ids.begin(), ids.end());  // As by 'dead drop'.
  WaitingLetters::Overtaken unusable;
  std::size_t arrived = 0;
  const auto from_queue = std::ranges::partition_point(
      ids, [this](std::uint64_t id) { return !waiting_.position_of(id).from_queue; });
  for (const std::span some :
       {std::span(ids.begin(), from_queue), std::span(from_queue, ids.end())}) {
    if (some.empty()) continue;
    mysql::LetterBox box = box_of(route, some);
    for (auto page = box.next_page(); !page.empty(); page = box.next_page()) {
      visit_letters(
          page, route, Route::Numbers::Guarded,
          {[&](const LetterBatch& batch, mysql::Writer& writer) {
             for (const std::uint64_t id : batch.ids) gone.erase(id);
             arrived += retry(route, writer, batch);
           },
           [&](std::uint64_t id, const std::string&) { unusable.doubtful.push_back(id); }});
    }
  }
  drop(route, unusable);
  for (const std::uint64_t id : gone) waiting_.remove(id);
  return arrived;
}

std::size_t LetterKeeper::retry(Route& route, mysql::Writer& writer, const LetterBatch& batch) {
  const Rows rows(batch.rows);
  mysql::Attempt attempt;
  const std::string last_commit = route.last_commit();
  try {
    attempt = write_letters(rows, writer, route).attempt;
  } catch (const Error& error) {
    // Their turn will come again. If the fault is the destination's, the next row will hold for it.
    if (route.link.connection.failed() || route.last_commit() != last_commit) throw;
    route.destination.recover_from(error);
    return 0;
  }
  WaitingLetters::Overtaken settled;
  std::vector<Refused> hopeless;
  auto keys = keyed(writer, rows.take(attempt.refusals.size() < rows.size() ? rows.size() : 0));
  const auto refusals = refusals_by_row(attempt);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::uint64_t id = batch.ids[i];
    if (const auto refusal = refusals[i]) {
      const Error& error = attempt.refusals[*refusal].error;
      if (error.kind() != ErrorClass::Row || may_be_early(error.code())) continue;
      hopeless.push_back({rows.only(i), error.code(), error.origin().message});
    } else {
      keys[i].position = waiting_.position_of(id);
      overtake(waiting_, keys[i], writer, settled);
    }
    settled.superseded.push_back(id);
    waiting_.remove(id);
  }
  if (!hopeless.empty()) route.link.dead_letters.add(hopeless);
  drop(route, settled);
  return rows.size() - attempt.refusals.size();
}

}  // namespace weeklyd::deliver
