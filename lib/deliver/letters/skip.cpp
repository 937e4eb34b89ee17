#include "deliver/letters/skip.h"

#include "deliver/borrowed_queue.h"
#include "deliver/loop.h"
#include "deliver/next_step.h"

namespace weeklyd::deliver {
namespace {

/// How many rows behind the held one are looked at for one with another key.
constexpr std::size_t kNeighbours = 100;

/// The first of `rows` that is written somewhere, and shares no key with the very first.
Rows other_row(Writer& writer, Rows rows) {
  const Routing routing = writer.route(rows.take(kNeighbours));
  for (std::size_t row = 1; row < routing.size(); ++row) {
    bool other = routing.failure(row) == nullptr && !routing.drops(row);
    for (std::size_t table = 0; other && table < routing.tables(); ++table) {
      const Rows held = routing.in(table, 0);
      const Rows later = routing.in(table, row);
      other = held.empty() || (!later.empty() && !writer.same_key(table, held, later));
    }
    if (other) return rows.only(row);
  }
  return {};
}

/// Takes no lock, so that the consumers of other queues are not disturbed.
bool may_be_here(Connections& connections, const config::Pipeline& pipeline,
                 const std::string& digest) {
  const Window head = read_oldest(*connections.queue_server().open_queue(), 1);
  if (head.rows.size() > 0 && digest_of(head, Rows(head.rows)) == digest) return true;
  const auto state =
      pipeline.journal ? connections.queue_server().journal().read_state() : std::nullopt;
  if (!state || state->cursor) return state.has_value();
  connections.connect_to_destination();
  return std::ranges::any_of(pipeline.to.tables, [&](const config::DestinationTable& table) {
    const auto fill = connections.destination().read_checkpoint(fill_checkpoint(*state, table));
    return fill && fill->incomplete;
  });
}

class Skipper {
 public:
  Skipper(Env& env, Hosts& hosts, Connections& connections, const config::Pipeline& pipeline,
          const config::Queue& queue)
      : connections_(connections),
        borrowed_(env, hosts, connections, pipeline, queue),
        letters_(env, connections) {}

  std::optional<Skipped> skip(const std::string& digest) {
    Journal* journal = borrowed_.journal();
    return journal != nullptr && journal->owes_entries() ? from_journal(*journal, digest)
                                                         : from_queue(digest);
  }

 private:
  std::optional<Skipped> from_queue(const std::string& digest) {
    const Window window = read_oldest(borrowed_.tables().queue(), kNeighbours);
    const Rows rows(window.rows);
    if (rows.empty() || digest_of(window, rows) != digest) return std::nullopt;
    borrowed_.tables().queue().rehearse_removal();
    Skipped skipped = make_letter(rows, Retry::No);
    Queue& queue = borrowed_.tables().queue();
    std::string problem = "another program has taken or changed it";
    try {
      queue.start_removal(window, rows.take(1));
      if (queue.finish_removal() == 1) return skipped;
    } catch (const std::runtime_error& error) {
      problem = error.what();
    }
    throw std::runtime_error(
        fmt::format("the row is dead letter {} now, but may not have left the queue: {}",
                    skipped.letter, problem));
  }

  /// An entry cannot be changed, so it is the letter that tells the rewind to pass the row.
  std::optional<Skipped> from_journal(Journal& journal, const std::string& digest) {
    // A rewind holds within its next entry. A fill's stored position may be a batch behind.
    const std::size_t reach = journal.rewinding() ? 1 : 50'000;
    if (!journal.rewinding()) filled_ = &journal.fills().table();
    Entry previous =
        journal.rewinding() ? journal.entries().rewound() : journal.fills().position().entry;
    for (std::size_t seen = 0; seen < reach;) {
      const EntryRows owed = journal.entries().read(previous, reach);
      if (owed.entries.empty()) break;
      for (Rows rest(owed.rows); !rest.empty(); rest = rest.drop(1)) {
        if (digest_of(rest) == digest) return make_letter(rest, Retry::Skipped);
      }
      connections_.on_wait();
      seen += owed.rows.size();
      previous = owed.entries.back();
    }
    return std::nullopt;
  }

  /// Of the first of `rows`.
  Skipped make_letter(Rows rows, Retry retry) {
    in_rewind_ = retry == Retry::Skipped;
    const Error why = find_fault(rows);
    const DeadLetterStore::Refused letter{rows.take(1), why.code(),
                                          std::string(kSkipped) + why.origin().message, retry};
    letters_.require_room(letter.row, {.rows = 1, .refusals = {{0, why}}});
    const LetterIds ids = connections_.queue_server().dead_letters().add({&letter, 1});
    return {ids.at(0), copy_of(letter.row), letter.code, letter.reason, in_rewind_};
  }

  /// Why the first of `rows` cannot be written. Throws if it can, or if no other row could either.
  Error find_fault(Rows rows) {
    // A second wait shows that it was not the whole table's lock, which has ended meanwhile.
    for (bool waited = false;; waited = true) {
      try {
        if (const auto refusal = try_alone(rows.take(1))) return *refusal;
        throw std::runtime_error("the destination takes this row, so nothing holds at it");
      } catch (const Error& error) {
        if (!may_be_one_rows_wait(error)) throw;
        stored_writer_.reset();
        borrowed_.reconnect();
        if (waited) return error;
        // With no transactions, the other row would stay, ahead of its turn.
        const bool may_try = borrowed_.tables().writer().plan().transactional;
        const Rows other = may_try ? other_row(writer_for(rows), rows) : Rows();
        if (other.empty() || try_alone(other)) throw;
      }
    }
  }

  std::optional<Error> try_alone(Rows row) {
    const Attempt attempt = writer_for(row).write(row, 1);
    connections_.destination().roll_back();
    return attempt.refusals.empty() ? std::nullopt : std::optional(attempt.refusals[0].error);
  }

  /// Valid until the next call.
  Writer& writer_for(Rows rows) {
    if (!in_rewind_) return borrowed_.tables().writer();
    stored_writer_ =
        borrowed_.tables().writer_for_stored(rows.columns(), Numbers::Overwrite, filled_);
    return *stored_writer_;
  }

  Connections& connections_;
  BorrowedQueue borrowed_;
  DeadLetters letters_;
  bool in_rewind_ = false;
  const config::DestinationTable* filled_ = nullptr;
  std::unique_ptr<Writer> stored_writer_;
};

}  // namespace

std::optional<Skipped> skip_row(Env& env, Hosts& hosts, const config::Pipeline& pipeline,
                                const config::Queue& queue, const std::string& digest) {
  Connections connections(env, hosts);
  connections.connect_to_queue();
  try {
    if (!may_be_here(connections, pipeline, digest)) return std::nullopt;
    return Skipper(env, hosts, connections, pipeline, queue).skip(digest);
  } catch (const Error& error) {
    throw std::runtime_error(
        fmt::format("nothing was skipped, since this fault is not about one row: {}; next: {}",
                    error.what(), next_step(error)));
  }
}

}  // namespace weeklyd::deliver
